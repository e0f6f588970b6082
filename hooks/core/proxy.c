#include "core/proxy.h"

#include "base/path.h"
#include "os/files.h"
#include "os/lock.h"
#include "os/os.h"
#include "search/sys_path.h"

enum { CODE_PIECE = 16 }; /* as in wheelkit/proxy/code.py, where the stubs precede the thunks */

wk_proxy *wk_proxies;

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

wk_search wk_new_search(wk_arena *arena, const wk_proxy *proxy, const wk_signals *signals) {
    wk_search search = {
        .arena = arena,
        .table = proxy->table,
        .proxy_folder = proxy->folder,
        .family_folder = family_folder(arena, proxy),
        .added_folders = proxy->is_loaded ? proxy->added_folders : wk_os_added_folders(arena),
        .choice = proxy->choice,
        .signals = signals,
        .tried = "",
        .causes = "",
    };
    /* Until the import, the loader's choice may still change. */
    if (!proxy->is_loaded) search.choice = wk_choose(&search, NULL);
    return search;
}

bool wk_have_same_library(const wk_proxy *one, const wk_proxy *other) {
    return wk_same_path(wk_library_name(one->table), wk_library_name(other->table));
}

static const char *lasting(const char *text) { return text ? wk_concat(NULL, text) : NULL; }

static wk_choice choice_at_import(wk_arena *arena, const wk_proxy *proxy) {
    /* As built, an earlier import would have loaded its copy, and that would serve this one too. */
    bool may_share = !(proxy->table->flags & (WK_BUNDLED | WK_AT_IMPORT));
    EACH_PROXY(earlier)
        if (may_share && earlier->choice.path && wk_have_same_library(earlier, proxy))
            return earlier->choice;
    wk_search search = wk_new_search(arena, proxy, NULL);
    wk_choice choice = wk_choose(&search, proxy->table);
    return (wk_choice){lasting(choice.path), lasting(choice.opener)};
}

static wk_proxy *new_proxy(wk_arena *arena, const wk_table *table, const char *path) {
    const char *folder = wk_os_real_path(arena, wk_parent(arena, path));
    wk_proxy *proxy = wk_allocate(NULL, sizeof *proxy);
    proxy->table = table;
    proxy->name = lasting(wk_base_name(path));
    proxy->folder = lasting(folder ? folder : "");
    proxy->registration_targets = wk_allocate(NULL, table->function_count * sizeof(void *));
    return proxy;
}

/* Call it with the lock held. */
static void add_to_list(wk_proxy *proxy) {
    proxy->next = wk_proxies;
    __atomic_store_n(&wk_proxies, proxy, __ATOMIC_RELEASE);
}

/* The newest, so a proxy that has been loaded comes before the copy that was only read. */
static wk_proxy *proxy_named(const char *name) {
    EACH_PROXY(proxy)
        if (wk_same_path(proxy->name, name)) return proxy;
    return NULL;
}

wk_proxy *wk_attach(const wk_table *table) {
    wk_proxy **state = (wk_proxy **)&wk_slots(table)[table->function_count];
    wk_proxy *proxy = __atomic_load_n(state, __ATOMIC_ACQUIRE);
    if (proxy) return proxy;

    wk_arena arena = {0};
    const char *path = wk_os_pin_library_at(&arena, table), *added = wk_os_added_folders(&arena);
    size_t slots_size = table->function_count * sizeof(void *);
    proxy = new_proxy(&arena, table, path ? path : "");
    proxy->is_loaded = true;
    proxy->thunks = memcpy(wk_allocate(NULL, slots_size), wk_slots(table), slots_size);
    proxy->called = wk_allocate(NULL, table->function_count);
    proxy->reported = wk_allocate(NULL, table->function_count);
    proxy->added_folders = wk_copy(NULL, added, wk_list_size(added));
    proxy->choice = choice_at_import(&arena, proxy);
    const char *loaded = wk_usable_loaded_copy(&arena, table);
    proxy->closes_in_order = loaded && wk_same_path(loaded, proxy->choice.path ?: "");
    wk_release(&arena);

    const wk_proxy *asked = proxy_named(proxy->name);
    wk_lock();
    /* Python may just have had the hook look, and that need not be done twice. */
    if (asked && !proxy->choice.path && table->flags & WK_AT_IMPORT) proxy->failure = asked->failure;
    if (!*state) {
        add_to_list(proxy);
        __atomic_store_n(state, proxy, __ATOMIC_RELEASE);
    }
    wk_unlock();
    wk_sys_path_refresh();
    return *state;
}

wk_proxy *wk_proxy_at(const char *path) {
    wk_proxy *proxy = proxy_named(wk_base_name(path));
    if (proxy) return proxy;
    size_t size;
    const char *content = wk_read_file(NULL, path, &size);
    const wk_table *table = wk_find_aligned(content, size, WK_TABLE_MAGIC);
    if (!table) return NULL;

    wk_arena arena = {0};
    proxy = new_proxy(&arena, table, path);
    wk_release(&arena);
    wk_lock();
    wk_proxy *meanwhile = proxy_named(proxy->name);
    if (!meanwhile) add_to_list(proxy);
    wk_unlock();
    return meanwhile ? meanwhile : proxy;
}

void *wk_own_address(const wk_proxy *proxy, uint32_t index) {
    const wk_table *table = proxy->table;
    char *thunk = proxy->thunks[index];
    bool is_variable = wk_functions(table)[index].role == WK_VARIABLE;
    return is_variable ? thunk : thunk - CODE_PIECE * table->function_count;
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
    EACH_PROXY(other) printed |= other->reason_printed && wk_have_same_library(other, proxy);
    proxy->reason_printed = true;
    wk_unlock();
    return !printed;
}
