/* A copy of Python's sys.path. The hook may run under the loader's lock or on a thread that
 * another one is waiting for, so it never waits for the GIL. */
#pragma once
#include "base/text.h"

/* Copies sys.path if this thread holds the GIL. Otherwise asks the main thread to, soon. */
void wk_sys_path_refresh(void);
/* Changes whenever the copy does. */
unsigned wk_sys_path_generation(void);
/* The copy as a list, or NULL when none has been made. */
const char *wk_sys_path(wk_arena *arena);
