#include "os/lock.h"

#include "os/os.h"

/* The holder's process id, so that a forked child can take over from a thread it has lost. */
static unsigned holder;

void wk_lock(void) {
    unsigned self = wk_os_process_id();
    /* An exiting Windows process has killed its other threads, perhaps the holder among them. */
    while (__atomic_exchange_n(&holder, self, __ATOMIC_ACQUIRE) == self && !wk_os_is_last_thread())
        wk_os_yield();
}

void wk_unlock(void) { __atomic_store_n(&holder, 0, __ATOMIC_RELEASE); }
