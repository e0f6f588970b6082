/* An optional library is settled as its proxy loads, before the importer's constructors run: the
 * importer is bound to it as the loader would have, or keeps the proxy's placeholders for good. */
#include "base/path.h"
#include "core/proxy.h"
#include "os/os.h"

enum { METHODS = 512 };   /* a placeholder has 4 KiB */
enum { CODE_PIECE = 16 }; /* as in wheelkit/proxy/code.py, where the stubs precede the thunks */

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
        char *own = found->proxy->thunks[index];
        if (wk_functions(table)[index].role != WK_VARIABLE) own -= CODE_PIECE * table->function_count;
        if (own != address) continue;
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

void wk_settle(wk_proxy *proxy) {
    const wk_table *table = proxy->table;
    wk_arena arena = {0};
    bool loaded = wk_ensure_loaded(proxy, "import", true);
    proxy->is_settled = true;
    binding found = {proxy, &arena, wk_allocate(&arena, table->function_count * sizeof(void *))};
    for (uint32_t index = 0; index < table->function_count; index++) {
        const wk_function *each = &wk_functions(table)[index];
        if (loaded) found.targets[index] = wk_real_function(proxy, each);
        if (!found.targets[index] && each->role == WK_VARIABLE)
            fill_placeholder(table, each, proxy->thunks[index]);
    }
    if (loaded) wk_os_rebind(wk_os_pin_library_at(&arena, table), real_address, &found);
    wk_release(&arena);
}
