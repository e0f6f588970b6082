/* What a C runtime would supply for Control Flow Guard. The linker fills in the tables. */
#include <stdint.h>

/* Windows replaces these two in a guarded process. Elsewhere every target is allowed. */
static void allow(void) {}
void (*const __guard_check_icall_fptr)(void) = allow;
#ifdef __x86_64__
__attribute__((naked)) static void dispatch(void) { __asm__("jmp *%rax"); }
void (*const __guard_dispatch_icall_fptr)(void) = dispatch;
#define DISPATCH &__guard_dispatch_icall_fptr
#else
#define DISPATCH 0
#endif

extern const char __guard_fids_table[], __guard_fids_count[], __guard_flags[];

/* IMAGE_LOAD_CONFIG_DIRECTORY, up to GuardFlags. */
const struct {
    uint32_t size;
    char unused[sizeof(void *) == 8 ? 108 : 68];
    const void *check, *dispatch, *functions, *function_count, *flags;
} _load_config_used = {sizeof _load_config_used, {0},
                       &__guard_check_icall_fptr, DISPATCH,
                       __guard_fids_table, __guard_fids_count, __guard_flags};
