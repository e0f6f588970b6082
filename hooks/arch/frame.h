/* The caller's arguments as entry_*.S saved them. Offsets here are repeated there. */
#pragma once
#include <stdint.h>

#if defined(__aarch64__)
enum { WK_REGISTER_ARGUMENTS = 8 };
#elif defined(__i386__)
enum { WK_REGISTER_ARGUMENTS = 0 };
#elif defined(_WIN64)
enum { WK_REGISTER_ARGUMENTS = 4 };
#else
enum { WK_REGISTER_ARGUMENTS = 6 };
#endif

typedef struct {
    uintptr_t registers[8];
    uintptr_t *stack; /* the first argument that is not in a register */
    uintptr_t extra;  /* x8 on Arm, r10 on x86-64 */
    int64_t result;
    uintptr_t popped;
} wk_frame;

static inline uintptr_t *wk_argument(wk_frame *frame, int position) {
    if (position < WK_REGISTER_ARGUMENTS) return &frame->registers[position];
    return &frame->stack[position - WK_REGISTER_ARGUMENTS];
}

/* Where the caller wants a large struct result. */
static inline void *wk_struct_result(wk_frame *frame) {
#if defined(__aarch64__)
    return (void *)frame->extra;
#else
    return (void *)*wk_argument(frame, 0);
#endif
}
