#include "core/proxy.h"

#include "base/path.h"
#include "os/lock.h"
#include "os/os.h"
#include "search/search.h"
#include "search/sys_path.h"

wk_proxy *wk_proxies;

wk_proxy *wk_attach(const wk_table *table) {
    wk_proxy **state = (wk_proxy **)&wk_slots(table)[table->function_count];
    wk_proxy *proxy = __atomic_load_n(state, __ATOMIC_ACQUIRE);
    if (proxy) return proxy;

    wk_arena arena = {0};
    const char *path = wk_os_pin_library_at(&arena, table);
    const char *folder = path ? wk_os_real_path(&arena, wk_parent(&arena, path)) : NULL;
    size_t slots_size = table->function_count * sizeof(void *);
    proxy = wk_allocate(NULL, sizeof *proxy);
    proxy->table = table;
    proxy->folder = wk_concat(NULL, folder ? folder : "");
    proxy->thunks = memcpy(wk_allocate(NULL, slots_size), wk_slots(table), slots_size);
    proxy->called = wk_allocate(NULL, table->function_count);
    proxy->reported = wk_allocate(NULL, table->function_count);
    proxy->registration_targets = wk_allocate(NULL, slots_size);
    proxy->skips_at_exit = table->flags & WK_SKIP_AT_EXIT && !wk_usable_loaded_copy(&arena, table);
    const char *added = wk_os_added_folders(&arena);
    proxy->added_folders = wk_copy(NULL, added, wk_list_size(added));
    wk_release(&arena);

    wk_lock();
    if (!*state) {
        proxy->next = wk_proxies;
        __atomic_store_n(&wk_proxies, proxy, __ATOMIC_RELEASE);
        __atomic_store_n(state, proxy, __ATOMIC_RELEASE);
    }
    wk_unlock();
    if (proxy->skips_at_exit) wk_os_watch_thread();
    wk_sys_path_refresh();
    return *state;
}

bool wk_is_tracing(wk_arena *arena) {
    const char *setting = wk_os_variable(arena, "WHEELKIT_TRACE");
    return *setting && !wk_equal(setting, "0");
}

void *wk_real_function(wk_proxy *proxy, const wk_function *function) {
    const wk_table *table = proxy->table;
    return wk_os_symbol(proxy->library, wk_at(table, function->name),
                        wk_at(table, function->version), function->ordinal, table);
}

bool wk_claim_report(wk_proxy *proxy) {
    bool printed = false;
    wk_lock();
    EACH_PROXY(other)
        printed |= other->reason_printed &&
                   wk_same_path(wk_library_name(other->table), wk_library_name(proxy->table));
    proxy->reason_printed = true;
    wk_unlock();
    return !printed;
}
