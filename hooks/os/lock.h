/* The hook's one lock. It guards a few stores at a time, never a load or a call out. */
#pragma once

void wk_lock(void);
void wk_unlock(void);
