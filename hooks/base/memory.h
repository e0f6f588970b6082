/* All that the rest of base/ asks of the system. os/ provides it, with no call back. */
#pragma once
#include <stddef.h>

#define WK_OUT_OF_MEMORY "wheelkit: out of memory\n"

void *wk_os_allocate(size_t size); /* zeroed; ends the process if there is none */
void wk_os_free(void *memory);
_Noreturn void wk_os_abort(void);
