/* The hook's one export on 32-bit Windows. A proxy pushes its function record and jumps here.
 * Ending in a jump leaves no frame for a C++ exception to cross. */
    .intel_syntax noprefix

#define RECORD [ebp + 4]
#define RETURN_ADDRESS (ebp + 8)
#define FRAME(field) [ebp - 56 + field] /* wk_frame in frame.h; its registers are free to use */
#define STACK 32
#define RESULT 40
#define POPPED 48
#define PASTE(left, right) left##right
#define DECORATED(name) PASTE(_, name)

    .globl @feat.00
    .set @feat.00, 1 /* no exception handlers here, so SafeSEH holds */

    .text
    .globl DECORATED(WK_ENTRY)
    .def DECORATED(WK_ENTRY)
    .scl 2
    .type 32 /* a function, and so a target for Control Flow Guard */
    .endef
    .p2align 4
DECORATED(WK_ENTRY):
    push ebp
    mov ebp, esp
    sub esp, 56
    mov FRAME(0), eax
    mov FRAME(4), ecx
    mov FRAME(8), edx
    lea eax, [RETURN_ADDRESS + 4]
    mov FRAME(STACK), eax

    /* Whole vector registers. The area is under 3 KiB, so it needs no stack probe. */
    sub esp, dword ptr [_wk_xsave_size]
    and esp, -64
    xor edx, edx
    mov eax, dword ptr [_wk_xsave_components]
    test eax, eax
    jz .Lsave_without_xsave
    mov ecx, 16
.Lclear_header: /* xrstor faults on stray bits there */
    mov [esp + 508 + 4 * ecx], edx
    loop .Lclear_header
    xsave [esp]
    jmp .Lsaved
.Lsave_without_xsave:
    fxsave [esp]
.Lsaved:

    sub esp, 8
    lea eax, FRAME(0)
    push eax
    push dword ptr RECORD
    call _wk_dispatch
    add esp, 16
    mov RECORD, eax

    xor edx, edx
    mov eax, dword ptr [_wk_xsave_components]
    test eax, eax
    jz .Lrestore_without_xsave
    xrstor [esp]
    jmp .Lrestored
.Lrestore_without_xsave:
    fxrstor [esp]
.Lrestored:

    cmp dword ptr RECORD, 0
    je .Lreturn_result
    mov eax, FRAME(0)
    mov ecx, FRAME(4)
    mov edx, FRAME(8)
    leave
    ret /* to the target, which has taken the record's place */

.Lreturn_result:
    mov ecx, FRAME(POPPED) /* a stdcall function removes its arguments */
    mov eax, [RETURN_ADDRESS]
    mov [RETURN_ADDRESS + ecx], eax
    mov eax, FRAME(RESULT)
    mov edx, FRAME(RESULT + 4)
    leave
    lea esp, [esp + 4 + ecx]
    ret
