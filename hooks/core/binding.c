/* Loads a proxy's library when a call needs it, and undoes the binding at exit. */
#include "base/path.h"
#include "core/proxy.h"
#include "os/lock.h"
#include "os/os.h"
#include "search/search.h"
#include "search/sys_path.h"

/* Sends calls back through the hook, which keeps them out of a library that has shut down. */
static void unbind_at_exit(void *argument) {
    wk_proxy *proxy = argument;
    __atomic_store_n(&proxy->exiting, true, __ATOMIC_RELEASE);
    for (uint32_t index = 0; index < proxy->table->function_count; index++)
        __atomic_store_n(&wk_slots(proxy->table)[index], proxy->thunks[index], __ATOMIC_RELEASE);
}

static const char *family_folder(wk_arena *arena, const wk_proxy *proxy) {
    const char *family = wk_at(proxy->table, proxy->table->family), *folder = NULL;
    if (!*family) return NULL;
    EACH_PROXY(other) {
        if (__atomic_load_n(&other->library, __ATOMIC_ACQUIRE) &&
            wk_equal(family, wk_at(other->table, other->table->family)))
            folder = wk_parent(arena, other->path);
    }
    return folder;
}

static bool is_worth_searching(wk_arena *arena, wk_proxy *proxy) {
    const char *library_path = wk_os_variable(arena, "WHEELKIT_LIBRARY_PATH");
    wk_lock();
    bool settled = proxy->reason && !proxy->reason_may_pass && proxy->searched_generation == wk_sys_path_generation() &&
                   wk_equal(proxy->searched_library_path, library_path);
    wk_unlock();
    return !settled || wk_usable_loaded_copy(arena, proxy->table);
}

static wk_search new_search(wk_arena *arena, const wk_proxy *proxy, const wk_signals *signals) {
    return (wk_search){arena, proxy->table, proxy->folder, family_folder(arena, proxy),
                       proxy->added_folders, signals, .tried = "", .causes = ""};
}

/* A text that lasts. While a failure is retried, it is the same one each time. */
static const char *kept(const char *old, const char *text) {
    return old && wk_equal(old, text) ? old : wk_concat(NULL, text);
}

static const char *describe_failure(const wk_search *search) {
    const wk_table *table = search->table;
    const char *advice = wk_at(table, table->advice);
    const char *fix = wk_concat(
        search->arena, "  Fix: ", *advice ? advice : "install it", " and restart Python",
        table->flags & WK_DRIVER ? "" : ", or put its folder in WHEELKIT_LIBRARY_PATH", "\n");
    return wk_concat(search->arena, "cannot load ", wk_library_name(table), ", which ",
                     wk_at(table, table->importer), " needs.\n",
                     *search->causes ? search->causes : fix, /* a cause has its own advice */
                     "  Tried:\n", search->tried);
}

static void trace(const wk_search *search, const char *first_call) {
    wk_arena *arena = search->arena;
    if (!wk_is_tracing(arena)) return;
    wk_os_print(wk_concat(arena, "wheelkit: loading ", wk_library_name(search->table), " for ",
                          first_call, "\n  Tried:\n", search->tried,
                          search->library ? "  Loaded " : "  Not loaded",
                          search->library ? search->path : "", "\n"));
}

/* Racing threads each search, since a lock held across a load could deadlock with the loader's.
 * The loader gives them all the same library, and the first to finish publishes it. */
static void search_and_publish(wk_search search, wk_proxy *proxy, const char *first_call) {
    unsigned generation = wk_sys_path_generation();
    const char *library_path = kept(proxy->searched_library_path,
                                    wk_os_variable(search.arena, "WHEELKIT_LIBRARY_PATH"));
    wk_find_library(&search);
    const char *text = kept(proxy->reason, search.library ? search.path : describe_failure(&search));

    wk_lock();
    bool first = !proxy->library;
    if (first && search.library) {
        proxy->path = text;
        __atomic_store_n(&proxy->library, search.library, __ATOMIC_RELEASE);
    } else if (first) {
        proxy->reason = text;
        proxy->reason_may_pass = search.may_pass;
        proxy->searched_generation = generation;
        proxy->searched_library_path = library_path;
    }
    wk_unlock();
    if (first) trace(&search, first_call);
    if (!first || !search.library) return;

    if (proxy->skips_at_exit && !(proxy->table->flags & WK_OPTIONAL))
        wk_os_at_exit(unbind_at_exit, proxy);
    /* Kernels that another package registered may be launched through this proxy. */
    EACH_PROXY(other) {
        if (other != proxy && __atomic_load_n(&other->modules, __ATOMIC_ACQUIRE) &&
            wk_same_path(wk_library_name(other->table), wk_library_name(proxy->table)))
            wk_ensure_loaded(other, first_call, false);
    }
}

bool wk_ensure_loaded(wk_proxy *proxy, const char *first_call, bool always_retry) {
    if (!__atomic_load_n(&proxy->library, __ATOMIC_ACQUIRE) && !proxy->is_settled) {
        wk_arena arena = {0};
        wk_signals signals;
        bool may_be_handler = wk_os_defer_signals(&signals);
        /* A handler may have interrupted Python itself. */
        if (!may_be_handler || !proxy->reason) wk_sys_path_refresh();
        if (always_retry || is_worth_searching(&arena, proxy))
            search_and_publish(new_search(&arena, proxy, &signals), proxy, first_call);
        wk_release(&arena);
        wk_os_allow_signals(&signals);
    }
    if (!__atomic_load_n(&proxy->library, __ATOMIC_ACQUIRE)) return false;
    wk_replay(proxy);
    return true;
}

bool wk_probe(wk_proxy *proxy) {
    if (proxy->is_settled) return proxy->library;
    wk_arena arena = {0};
    wk_sys_path_refresh();
    wk_search search = new_search(&arena, proxy, NULL);
    search.probing = true;
    wk_find_library(&search);
    wk_release(&arena);
    return search.library;
}

void wk_ensure_companions(wk_proxy *proxy, const wk_function *function) {
    const wk_table *table = proxy->table;
    if (__atomic_load_n(&proxy->has_companions, __ATOMIC_ACQUIRE) ||
        !wk_matches_any(wk_at(table, table->companion_callers), wk_at(table, function->name)))
        return;
    wk_arena arena = {0};
    wk_signals signals;
    wk_os_defer_signals(&signals);
    wk_search search = new_search(&arena, proxy, &signals);
    search.path = proxy->path;
    wk_load_companions(&search);
    wk_release(&arena);
    wk_os_allow_signals(&signals);
    __atomic_store_n(&proxy->has_companions, true, __ATOMIC_RELEASE);
}
