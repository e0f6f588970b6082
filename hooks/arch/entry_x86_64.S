/* The hook's one export. A proxy jumps here with its function record in r11 and the caller's
 * arguments untouched. Ending in a jump leaves no frame for a C++ exception to cross. */
    .intel_syntax noprefix

#define FRAME(field) [rbp - 112 + field] /* wk_frame in frame.h, then the saved rax */
#define STACK 64
#define EXTRA 72
#define RESULT 80
#define SAVED_RAX 96

#ifdef _WIN32
#define ARGUMENT_REGISTERS rcx, rdx, r8, r9
#define FIRST rcx
#define SECOND rdx
#define HOME_SPACE 32
#define UNWIND(elf, windows...) windows
#else
#define ARGUMENT_REGISTERS rdi, rsi, rdx, rcx, r8, r9
#define FIRST rdi
#define SECOND rsi
#define HOME_SPACE 0
#define UNWIND(elf, windows...) elf
#endif
#define AND ,

    .text
    .globl WK_ENTRY
#ifdef _WIN32
    .def WK_ENTRY
    .scl 2
    .type 32 /* a function, and so a target for Control Flow Guard */
    .endef
#endif
    .p2align 4
    UNWIND(.type WK_ENTRY AND @function)
WK_ENTRY:
    UNWIND(.cfi_startproc, .seh_proc WK_ENTRY)
    endbr64
    push rbp
    UNWIND(.cfi_def_cfa_offset 16, .seh_pushreg rbp)
    UNWIND(.cfi_offset rbp AND -16)
    mov rbp, rsp
    UNWIND(.cfi_def_cfa_register rbp, .seh_setframe rbp, 0)
    UNWIND(, .seh_endprologue)
    sub rsp, 112

    .set .Loffset, 0
    .irp register, ARGUMENT_REGISTERS
    mov FRAME(.Loffset), \register
    .set .Loffset, .Loffset + 8
    .endr
    mov FRAME(EXTRA), r10
    mov FRAME(SAVED_RAX), rax /* the count of vector arguments of a variadic call */
    lea rax, [rbp + 16 + HOME_SPACE]
    mov FRAME(STACK), rax

    /* Whole vector registers. The area is under 3 KiB, so Windows needs no stack probe. */
    mov eax, dword ptr [rip + wk_xsave_size]
    sub rsp, rax
    and rsp, -64
    xor edx, edx
    mov eax, dword ptr [rip + wk_xsave_components]
    test eax, eax
    jz .Lsave_without_xsave
    .irp header, 512, 520, 528, 536, 544, 552, 560, 568
    mov [rsp + \header], rdx /* xrstor faults on stray bits here */
    .endr
    xsave [rsp]
    jmp .Lsaved
.Lsave_without_xsave:
    fxsave [rsp]
.Lsaved:

    sub rsp, HOME_SPACE
    mov FIRST, r11
    lea SECOND, FRAME(0)
    call wk_dispatch
    add rsp, HOME_SPACE
    mov r11, rax

    xor edx, edx
    mov eax, dword ptr [rip + wk_xsave_components]
    test eax, eax
    jz .Lrestore_without_xsave
    xrstor [rsp]
    jmp .Lrestored
.Lrestore_without_xsave:
    fxrstor [rsp]
.Lrestored:

    test r11, r11
    jnz .Lforward
    mov rax, FRAME(RESULT)
    xorps xmm0, xmm0
    lea r11, [rip + .Lreturn]
    jmp .Lleave
.Lforward:
    .set .Loffset, 0
    .irp register, ARGUMENT_REGISTERS
    mov \register, FRAME(.Loffset)
    .set .Loffset, .Loffset + 8
    .endr
    mov r10, FRAME(EXTRA)
    mov rax, FRAME(SAVED_RAX)
.Lleave:
    lea rsp, [rbp]
    pop rbp
    UNWIND(.cfi_def_cfa rsp AND 8)
    .byte 0x49, 0xff, 0xe3 /* jmp r11; Windows knows an epilogue's jump by its REX.W prefix */
    UNWIND(, .seh_endproc)
.Lreturn:
    endbr64
    ret
    UNWIND(.cfi_endproc)
    UNWIND(.size WK_ENTRY AND . - WK_ENTRY)

#ifndef _WIN32
#define PROPERTY_TYPE 0xc0000002 /* GNU_PROPERTY_X86_FEATURE_1_AND */
#define PROPERTY_BITS 3          /* IBT and SHSTK */
#include "arch/elf_notes.inc"
#endif
