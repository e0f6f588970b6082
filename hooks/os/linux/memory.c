#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

void wk_os_abort(void) { abort(); }
void wk_os_free(void *memory) { free(memory); }

void *wk_os_allocate(size_t size) {
    void *memory = calloc(1, size);
    if (memory) return memory;
    (void)!write(STDERR_FILENO, WK_OUT_OF_MEMORY, sizeof WK_OUT_OF_MEMORY - 1);
    wk_os_abort();
}
