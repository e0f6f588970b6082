/* Files and the process on Linux. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "os/os.h"

enum { LONGEST_PATH = 4096 }; /* PATH_MAX */

void wk_os_yield(void) { sched_yield(); }
unsigned wk_os_process_id(void) { return (unsigned)getpid(); }
unsigned wk_os_last_error(void) { return (unsigned)errno; }
void wk_os_set_last_error(unsigned error) { errno = (int)error; }

void wk_os_print(const char *text) {
    for (size_t left = wk_length(text); left;) {
        ssize_t written = write(STDERR_FILENO, text, left);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return;
        text += written, left -= (size_t)written;
    }
}

const char *wk_os_variable(wk_arena *arena, const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

bool wk_os_defer_signals(wk_signals *before) {
    sigset_t deferred;
    sigfillset(&deferred);
    /* A fault that is blocked ends the process without its handler. */
    for (const char *fault = (const char[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGTRAP, 0};
         *fault; fault++)
        sigdelset(&deferred, *fault);
    sigprocmask(SIG_BLOCK, &deferred, (sigset_t *)before);
    return before->words[0] != 0;
}

void wk_os_allow_signals(const wk_signals *before) {
    sigprocmask(SIG_SETMASK, (const sigset_t *)before, NULL);
}

bool wk_os_is_last_thread(void) { return false; }

char *wk_os_real_path(wk_arena *arena, const char *path) {
    /* An unversioned import gets glibc's oldest realpath, which needs a buffer. */
    return realpath(path, wk_allocate(arena, LONGEST_PATH));
}

bool wk_os_is_file(const char *path) { return access(path, F_OK) == 0; }

const char *wk_os_matching_files(wk_arena *arena, const char *folder, const char *glob) {
    const char *names = "";
    DIR *listing = opendir(folder);
    if (!listing) return names;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (wk_matches(glob, entry->d_name)) names = wk_list_add(arena, names, entry->d_name);
    closedir(listing);
    return names;
}

wk_file wk_os_open(const char *path) { return open(path, O_RDONLY | O_CLOEXEC); }
void wk_os_close(wk_file file) { close((int)file); }

size_t wk_os_read(wk_file file, uint64_t offset, void *buffer, size_t size) {
    ssize_t count = pread((int)file, buffer, size, (off_t)offset);
    return count < 0 ? 0 : (size_t)count;
}
