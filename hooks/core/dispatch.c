/* Every unbound call through a proxy arrives here from entry_*.S. */
#include "core/proxy.h"
#include "os/lock.h"
#include "os/os.h"

/* wheelkit_control(operation, buffer, size), which generated Python modules call. */
enum { STATUS, REQUIRE, PROBE };
enum { NOT_NEEDED, LOADED, MISSING };

static void control(wk_proxy *proxy, wk_frame *frame) {
    int operation = (int)*wk_argument(frame, 0);
    /* Only a load can say for sure that a library is missing, and why. */
    bool is_there = operation == PROBE && wk_probe(proxy);
    if (operation != STATUS && !is_there)
        wk_ensure_loaded(proxy, operation == PROBE ? "import" : "require()", true);
    wk_lock();
    const char *text = proxy->library ? proxy->path : is_there ? NULL : proxy->reason;
    frame->result = proxy->library ? LOADED : text ? MISSING : NOT_NEEDED;
    wk_unlock();
    size_t room = *wk_argument(frame, 2), length = text ? wk_length(text) : 0;
    if (!room) return;
    if (length >= room) length = room - 1;
    ((char *)memcpy((void *)*wk_argument(frame, 1), text, length))[length] = 0;
}

static bool load_for(wk_proxy *proxy, const wk_function *function) {
    wk_arena arena = {0};
    bool loaded = wk_ensure_loaded(proxy, wk_function_label(&arena, proxy->table, function), false);
    wk_release(&arena);
    if (loaded) wk_ensure_companions(proxy, function);
    /* A registration joins the queue. Any other call may launch a kernel that is still in it. */
    while (loaded && function->role != WK_OPEN && !wk_replay(proxy) &&
           !wk_os_libraries_are_closing(false))
        wk_os_yield();
    return loaded;
}

static void trace(const wk_table *table, const char *event, const wk_function *function) {
    wk_arena arena = {0};
    if (wk_is_tracing(&arena))
        wk_os_print(wk_concat(&arena, "wheelkit: ", event,
                              wk_function_label(&arena, table, function), " in ",
                              wk_library_name(table), "\n"));
    wk_release(&arena);
}

static void *call(wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    bool has_failure_value = function->result_kind != WK_NO_RESULT;
    bool registers = function->role != WK_CALL && !has_failure_value;
    bool takes_handle = function->role == WK_USE || function->role == WK_CLOSE;

    size_t index = (size_t)(function - wk_functions(proxy->table));
    if (!__atomic_exchange_n(&proxy->called[index], true, __ATOMIC_RELAXED))
        trace(proxy->table, "first call of ", function);
    bool closing = wk_os_libraries_are_closing(__atomic_load_n(&proxy->exiting, __ATOMIC_ACQUIRE));
    /* A runtime expects to be unregistered from at exit, until it has been detached. */
    bool is_late = has_failure_value ? closing : takes_handle && wk_os_libraries_are_closing(false);
    if (proxy->skips_at_exit && is_late) {
        trace(proxy->table, "skipped at exit: ", function);
        wk_return_failure(proxy->table, function, frame);
        if (function->result_kind == WK_INTEGER) frame->result = function->exit_result;
        return NULL;
    }

    if (registers) {
        if (function->role == WK_OPEN) load_for(proxy, function);
        if (wk_record_unless_ready(proxy, function, frame)) return NULL;
    }
    void *target =
        registers || load_for(proxy, function) ? wk_real_function(proxy, function) : NULL;
    if (!target) return wk_fail(proxy, function, frame);

    /* While handles that the hook gave out exist, calls that take one keep coming here. */
    if (takes_handle && proxy->modules) wk_translate_handle(proxy, wk_argument(frame, 0));
    else if (!closing) __atomic_store_n(&wk_slots(proxy->table)[index], target, __ATOMIC_RELEASE);
    if (proxy->skips_at_exit) wk_os_watch_thread();
    return target;
}

/* Returns the address to jump to, or NULL to return `frame->result` to the caller. */
void *wk_dispatch(const wk_function *function, wk_frame *frame) {
    unsigned callers_error = wk_os_last_error();
    wk_proxy *proxy = wk_attach((const wk_table *)((intptr_t)function + function->table));
    void *target = NULL;
    frame->popped = function->popped;
    if (function->role == WK_ATTACH && proxy->table->flags & WK_OPTIONAL) wk_settle(proxy);
    if (function->role == WK_ATTACH) frame->result = 1; /* DllMain's TRUE */
    else if (function->role == WK_CONTROL) control(proxy, frame);
    else target = call(proxy, function, frame);
    wk_os_set_last_error(callers_error);
    return target;
}
