/* The hook's one export. A proxy jumps here with its function record in x16 and the caller's
 * arguments untouched. Ending in a jump leaves no frame for a C++ exception to cross. */

#define FRAME 16 /* wk_frame in frame.h, after the saved x29 and x30 */
#define STACK (FRAME + 64)
#define RESULT (FRAME + 80)
#define VECTORS (FRAME + 96)
#define SIZE (VECTORS + 128)

#ifdef _WIN32
#define UNWIND(elf, windows...) windows
#else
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
    .p2align 2
    UNWIND(.type WK_ENTRY AND %function)
WK_ENTRY:
    UNWIND(.cfi_startproc, .seh_proc WK_ENTRY)
    hint #34 /* bti c */
    UNWIND(, .seh_nop)
    stp x29, x30, [sp, #-SIZE]!
    UNWIND(.cfi_def_cfa_offset SIZE, .seh_save_fplr_x SIZE)
    UNWIND(.cfi_offset x29 AND -SIZE)
    UNWIND(.cfi_offset x30 AND 8 - SIZE)
    mov x29, sp
    UNWIND(, .seh_set_fp)
    UNWIND(, .seh_endprologue)

    stp x0, x1, [sp, #FRAME]
    stp x2, x3, [sp, #FRAME + 16]
    stp x4, x5, [sp, #FRAME + 32]
    stp x6, x7, [sp, #FRAME + 48]
    add x17, sp, #SIZE
    stp x17, x8, [sp, #STACK] /* x8 points to a large struct result */
    stp q0, q1, [sp, #VECTORS]
    stp q2, q3, [sp, #VECTORS + 32]
    stp q4, q5, [sp, #VECTORS + 64]
    stp q6, q7, [sp, #VECTORS + 96]

    mov x0, x16
    add x1, sp, #FRAME
    bl wk_dispatch
    mov x16, x0

    ldp x0, x1, [sp, #FRAME]
    ldp x2, x3, [sp, #FRAME + 16]
    ldp x4, x5, [sp, #FRAME + 32]
    ldp x6, x7, [sp, #FRAME + 48]
    ldr x8, [sp, #STACK + 8]
    ldp q0, q1, [sp, #VECTORS]
    ldp q2, q3, [sp, #VECTORS + 32]
    ldp q4, q5, [sp, #VECTORS + 64]
    ldp q6, q7, [sp, #VECTORS + 96]
    cbnz x16, .Lleave
    ldr x0, [sp, #RESULT]
    mov x1, #0
    movi v0.2d, #0
    adr x16, .Lreturn
.Lleave:
    UNWIND(, .seh_startepilogue)
    ldp x29, x30, [sp], #SIZE
    UNWIND(.cfi_def_cfa_offset 0, .seh_save_fplr_x SIZE)
    UNWIND(.cfi_restore x29, .seh_endepilogue)
    UNWIND(.cfi_restore x30)
    br x16 /* only x16 and x17 may jump to a `bti c` */
    UNWIND(, .seh_endproc)
.Lreturn:
    hint #34
    ret
    UNWIND(.cfi_endproc)
    UNWIND(.size WK_ENTRY AND . - WK_ENTRY)

#ifndef _WIN32
#define PROPERTY_TYPE 0xc0000000 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
#define PROPERTY_BITS 1          /* BTI */
#include "arch/elf_notes.inc"
#endif
