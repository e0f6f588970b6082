#include "base/memory.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

void wk_os_abort(void) {
    for (;;) TerminateProcess(GetCurrentProcess(), 3); /* the status of the C runtime's abort */
}

void wk_os_free(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }

void *wk_os_allocate(size_t size) {
    void *memory = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size);
    if (memory) return memory;
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), WK_OUT_OF_MEMORY, sizeof WK_OUT_OF_MEMORY - 1,
              &written, NULL);
    wk_os_abort();
}
