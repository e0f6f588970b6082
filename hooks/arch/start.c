/* Runs when the hook loads, before any proxy can call it. */
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

enum {
    LEGACY_AREA_AND_HEADER = 576,
    VECTOR_COMPONENTS = 0xe6, /* SSE, AVX, and the three parts of AVX-512 */
};

/* Read by entry_*.S. With no components it saves with fxsave. */
uint32_t wk_xsave_components;
uint32_t wk_xsave_size = LEGACY_AREA_AND_HEADER;

static void measure_vector_state(void) {
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE)) return;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    uint32_t components = eax & VECTOR_COMPONENTS;
    for (unsigned component = 2; component < 8; component++) {
        if (!(components >> component & 1)) continue;
        unsigned size, offset;
        __cpuid_count(0xd, component, size, offset, ecx, edx);
        if (offset + size > wk_xsave_size) wk_xsave_size = offset + size;
    }
    wk_xsave_components = components;
}
#else
static void measure_vector_state(void) {}
#endif

#ifdef _WIN32
int __stdcall wk_start(void *module, unsigned long reason, void *reserved) {
    enum { PROCESS_ATTACH = 1 };
    if (reason == PROCESS_ATTACH) measure_vector_state();
    return 1;
}
#else
__attribute__((constructor)) static void start(void) { measure_vector_state(); }
#endif
