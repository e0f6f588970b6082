/* Binds a library as its proxy loads, before the importer's constructors run. Where the library is
 * found, the importer gets its real addresses and never calls the proxy. On glibc the loader itself
 * has found it, through the proxy's DT_AUXILIARY entry. */
#include "base/path.h"
#include "core/proxy.h"
#include "os/os.h"

enum { METHODS = 512 }; /* a placeholder has 4 KiB */

typedef struct {
    wk_proxy *proxy;
    wk_arena *arena;
    void **targets;
} binding;

static void *real_address(void *address, const char *weak_name, void *context) {
    const binding *found = context;
    const wk_table *table = found->proxy->table;
    /* The linker did not see it, but a later release of the library may have it. */
    if (!address && weak_name) return wk_os_symbol(found->proxy->library, weak_name, "", 0, table);
    for (uint32_t index = 0; index < table->function_count; index++) {
        if (wk_own_address(found->proxy, index) != address) continue;
        if (found->targets[index] || weak_name) return found->targets[index];
        if (wk_functions(table)[index].role == WK_VARIABLE)
            wk_os_print(wk_concat(found->arena, "wheelkit: ", found->proxy->path, " has no variable ",
                                  wk_at(table, wk_functions(table)[index].name), ", which ",
                                  wk_at(table, table->importer), " needs.\n"));
    }
    return address;
}

static void fill_placeholder(const wk_table *table, const wk_function *variable, const void **place) {
    const void *const *const *object = wk_throwing_object();
    if (variable->result_kind == WK_OBJECT && wk_matches("_ZTV*", wk_at(table, variable->name)))
        for (int slot = 2; slot < METHODS; slot++) place[slot] = **object; /* after its header */
    else if (variable->result_kind == WK_OBJECT)
        *place = object;
    /* Every exception that passes a handler for the class is compared with this. */
    void **methods = variable->result_kind == WK_TYPE
                         ? wk_os_cxx_symbol("_ZTVN10__cxxabiv117__class_type_infoE")
                         : NULL;
    if (methods) place[0] = methods + 2, place[1] = wk_at(table, variable->name) + sizeof "_ZT";
}

void wk_bind_at_import(wk_proxy *proxy) {
    const wk_table *table = proxy->table;
    wk_arena arena = {0};
    proxy->is_bound_at_import = true;
    /* A library that loads now is in time to shut down after the importer. */
    bool was_in_order = proxy->closes_in_order;
    proxy->closes_in_order = true;
    bool loaded = wk_ensure_loaded(proxy, "import", false);
    proxy->closes_in_order = loaded || was_in_order;
    proxy->is_settled = table->flags & WK_FINAL;

    binding found = {proxy, &arena, wk_allocate(&arena, table->function_count * sizeof(void *))};
    for (uint32_t index = 0; index < table->function_count; index++) {
        const wk_function *symbol = &wk_functions(table)[index];
        void *target = loaded ? wk_real_function(proxy, symbol) : NULL;
        found.targets[index] = target;
        /* With RTLD_LAZY, the loader binds a call to the proxy only when it is first made. */
        if (target && symbol->role != WK_VARIABLE) wk_slots(table)[index] = target;
        if (!target && symbol->role == WK_VARIABLE)
            fill_placeholder(table, symbol, proxy->thunks[index]);
    }
    if (loaded) wk_os_rebind(proxy->name, real_address, &found);
    wk_release(&arena);
}
