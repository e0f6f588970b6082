/* What the compiler adds to each C object. The linker keeps a property only if all have it. */
    .section .note.gnu.property, "a", %note
    .p2align 3
    .long 4, 16, 5 /* name size, data size, NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long PROPERTY_TYPE, 4, PROPERTY_BITS, 0

    .section .note.GNU-stack, "", %progbits
