/* Every unbound call through a proxy arrives here from entry_*.S. */
#include "core/proxy.h"
#include "os/os.h"

static bool load_for(wk_proxy *proxy, const wk_function *function) {
    wk_arena arena = {0};
    bool loaded = wk_ensure_loaded(proxy, wk_function_label(&arena, proxy->table, function), false);
    wk_release(&arena);
    if (loaded) wk_ensure_companions(proxy, function);
    /* A registration joins the queue. Any other call may launch a kernel that is still in it. */
    while (loaded && function->role != WK_OPEN && !wk_replay(proxy) && !wk_os_is_last_thread())
        wk_os_yield();
    return loaded;
}

static void trace_first_call(const wk_table *table, const wk_function *function) {
    wk_arena arena = {0};
    if (wk_is_tracing(&arena))
        wk_os_print(wk_concat(&arena, "wheelkit: first call of ",
                              wk_function_label(&arena, table, function), " in ",
                              wk_library_name(table), "\n"));
    wk_release(&arena);
}

static void *call(wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    bool takes_handle = function->role == WK_USE || function->role == WK_CLOSE;
    bool has_failure_value = function->result_kind != WK_NO_RESULT;
    bool registers = (function->role == WK_OPEN || takes_handle) && !has_failure_value;

    size_t index = (size_t)(function - wk_functions(proxy->table));
    if (!__atomic_exchange_n(&proxy->called[index], true, __ATOMIC_RELAXED))
        trace_first_call(proxy->table, function);

    if (registers) {
        if (function->role == WK_OPEN) load_for(proxy, function);
        if (wk_record_unless_ready(proxy, function, frame)) return NULL;
    }
    const char *name = wk_at(proxy->table, function->name);
    void *target = function->role == WK_RUNTIME ? wk_os_cxx_symbol(name) : NULL;
    if (!target && (registers || load_for(proxy, function)))
        target = wk_real_function(proxy, function);
    if (!target) return wk_fail(proxy, function, frame);

    /* While handles that the hook gave out exist, calls that take one keep coming here. */
    if (takes_handle && proxy->modules) wk_translate_handle(proxy, wk_argument(frame, 0));
    else __atomic_store_n(&wk_slots(proxy->table)[index], target, __ATOMIC_RELEASE);
    return target;
}

/* Returns the address to jump to, or NULL to return `frame->result` to the caller. */
void *wk_dispatch(const wk_function *function, wk_frame *frame) {
    unsigned callers_error = wk_os_last_error();
    wk_proxy *proxy = wk_attach((const wk_table *)((intptr_t)function + function->table));
    void *target = NULL;
    frame->popped = function->popped;
    if (function->role == WK_ATTACH) {
        if (proxy->table->flags & WK_AT_IMPORT && !proxy->is_bound_at_import)
            wk_bind_at_import(proxy);
        frame->result = 1; /* DllMain's TRUE */
    } else {
        target = call(proxy, function, frame);
    }
    wk_os_set_last_error(callers_error);
    return target;
}
