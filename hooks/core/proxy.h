/* What the hook knows of one loaded proxy. */
#pragma once
#include "arch/frame.h"
#include "base/table.h"
#include "base/text.h"

typedef struct wk_module wk_module;
typedef struct wk_recorded_call wk_recorded_call;

typedef struct wk_proxy {
    struct wk_proxy *next;
    const wk_table *table;
    const char *folder;
    void **thunks;      /* what each slot held before it was bound */
    bool *called;       /* per function */
    bool *reported;     /* per function: its absence from the library has been printed */
    bool skips_at_exit; /* the library loads after the importer, so it shuts down first */
    const char *added_folders;
    void **registration_targets; /* per function */

    /* Under the lock. */
    void *library;
    const char *path;
    const char *reason; /* why the last search failed */
    unsigned searched_generation;
    const char *searched_library_path;
    bool reason_may_pass; /* as a shortage of descriptors or memory does */
    bool has_companions;
    bool is_settled; /* an optional library has had its one chance */
    bool reason_printed;
    bool ready; /* loaded, with all recorded calls replayed */
    bool exiting;
    unsigned replaying_process;
    wk_module *modules;
    wk_recorded_call *first_call, *last_call;
} wk_proxy;

/* proxy.c */
/* Only ever grows, at the head, so it is read without the lock. */
extern wk_proxy *wk_proxies __attribute__((visibility("hidden")));
#define EACH_PROXY(proxy)                                                                          \
    for (wk_proxy *proxy = __atomic_load_n(&wk_proxies, __ATOMIC_ACQUIRE); proxy;                  \
         proxy = proxy->next)
wk_proxy *wk_attach(const wk_table *table);
bool wk_is_tracing(wk_arena *arena);
void *wk_real_function(wk_proxy *proxy, const wk_function *function);
/* Whether this is the first time of asking for this library, across proxies. */
bool wk_claim_report(wk_proxy *proxy);

/* registration.c */
bool wk_record_unless_ready(wk_proxy *proxy, const wk_function *function, wk_frame *frame);
/* Replays recorded calls, unless another thread is doing so. Returns whether all are done. */
bool wk_replay(wk_proxy *proxy);
/* Swaps a handle that the hook gave out for the library's own. */
void wk_translate_handle(wk_proxy *proxy, uintptr_t *handle);

/* binding.c */
/* Whether the library and all that it needs are there. None of their code runs. */
bool wk_probe(wk_proxy *proxy);
void wk_ensure_companions(wk_proxy *proxy, const wk_function *function);
/* Loads the library unless it is loaded, or has failed and nothing has changed since. */
bool wk_ensure_loaded(wk_proxy *proxy, const char *first_call, bool always_retry);

/* optional.c */

void wk_settle(wk_proxy *proxy);

/* failure.c */
/* Sets the function's failure value as its result; the function must have one. */
void wk_return_failure(const wk_table *table, const wk_function *function, wk_frame *frame);
/* Reports a call that cannot be made, and sets its failure value or ends the process. Returns a
 * function to jump to, which throws, or NULL. */
void *wk_fail(wk_proxy *proxy, const wk_function *function, wk_frame *frame);
const void *wk_throwing_object(void);
const char *wk_function_label(wk_arena *arena, const wk_table *table, const wk_function *function);
