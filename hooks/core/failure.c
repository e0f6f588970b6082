#include "base/path.h"
#include "core/proxy.h"
#include "os/lock.h"
#include "os/os.h"

/* A C++ object whose virtual methods all return 0. Callers must pop their own arguments. */
static intptr_t null_method(void) { return 0; }
static intptr_t (*const null_methods[64])(void) = {[0 ... 63] = null_method};
static const void *const null_object = null_methods;

#ifdef _WIN32
#define THROW "?_Xruntime_error@std@@YAXPEBD@Z"
#else
#define THROW "_ZSt21__throw_runtime_errorPKc"
#endif

static void throwing_method(void) {
    const char *reason = "wheelkit: this object belongs to a GPU library that is not installed\n";
    void (*raise)(const char *) = wk_os_cxx_symbol(THROW);
    if (raise) raise(reason);
    wk_os_print(reason);
    wk_os_abort();
}

const void *wk_throwing_object(void) {
    static void (*const methods[128])(void) = {[0 ... 127] = throwing_method};
    static const void *const object = methods;
    return &object;
}

static int64_t value_of(const wk_table *table, unsigned kind, int64_t value) {
    if (kind == WK_OBJECT) return (intptr_t)&null_object;
    return kind == WK_POINTER ? (intptr_t)wk_at(table, (uint32_t)value) : value;
}

/* A function that fails in its turn, or NULL if the real library would hand out none either. */
static void *handed_out(const wk_proxy *proxy, const char *name) {
    const wk_table *table = proxy->table;
    for (uint32_t index = 0; name && index < table->function_count; index++) {
        const wk_function *function = &wk_functions(table)[index];
        if (function->role == WK_HANDED_OUT && wk_matches(wk_at(table, function->name), name))
            return wk_own_address(proxy, index);
    }
    return NULL;
}

static void hand_out(const wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    const char *name = (const char *)*wk_argument(frame, function->name_argument - 1);
    void *address = handed_out(proxy, name);
    if (!function->pointer_argument) {
        frame->result = (intptr_t)address;
        return;
    }
    void **destination = (void **)*wk_argument(frame, function->pointer_argument - 1);
    if (destination) *destination = address;
}

static void return_failure(const wk_table *table, const wk_function *function, wk_frame *frame) {
    const wk_write *writes = (const wk_write *)wk_at(table, function->writes);
    for (const wk_write *write = writes; write < writes + function->write_count; write++) {
        void *destination = (void *)*wk_argument(frame, write->argument);
        int64_t value = value_of(table, write->value_kind, write->value);
        if (destination) memcpy(destination, &value, write->size); /* little-endian */
    }
    if (function->result_kind == WK_STRUCT)
        frame->result = (intptr_t)memset(wk_struct_result(frame), 0, (size_t)function->result);
    else frame->result = value_of(table, function->result_kind, function->result);
}

const char *wk_function_label(wk_arena *arena, const wk_table *table, const wk_function *function) {
    const char *name = wk_at(table, function->name);
    return *name ? name : wk_concat(arena, "#", wk_decimal(arena, function->ordinal));
}

static const char *describe_missing_function(wk_arena *arena, const wk_proxy *proxy,
                                             const wk_function *function) {
    const wk_table *table = proxy->table;
    const char *version = wk_at(table, function->version);
    return wk_concat(arena, proxy->path, " has no such function", *version ? " in version " : "",
                     version, ", which ", wk_at(table, table->importer),
                     " needs.\n  Fix: install the version of ", wk_library_name(table),
                     " that the package was built for, or a newer one.\n");
}

void *wk_fail(wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    const wk_table *table = proxy->table;
    wk_arena arena = {0};
    wk_signals signals;
    wk_os_defer_signals(&signals);
    const char *policy = wk_os_variable(&arena, "WHEELKIT_ON_MISSING");
    void *thrower = function->result_kind == WK_THROW ? wk_os_cxx_symbol(THROW) : NULL;
    bool has_value = function->result_kind == WK_THROW ? !!thrower : function->result_kind;
    bool raises = !has_value && table->flags & WK_WAS_DELAYED && !wk_equal(policy, "abort");
    bool fatal = !raises && (!has_value || wk_equal(policy, "abort"));

    wk_lock();
    const char *reason = proxy->library ? NULL : proxy->failure.reason;
    wk_unlock();
    bool *reported = &proxy->reported[function - wk_functions(table)];
    bool first =
        reason ? wk_claim_report(proxy) : !__atomic_exchange_n(reported, true, __ATOMIC_RELAXED);

    if (fatal || raises || (first && !wk_equal(policy, "quiet"))) {
        const char *ending = !fatal      ? ""
                             : has_value ? "  Ending the process, as WHEELKIT_ON_MISSING asks.\n"
                                         : "  Ending the process: this function has no known way "
                                           "to report an error.\n";
        wk_os_print(wk_concat(
            &arena, "wheelkit: ", wk_function_label(&arena, table, function), ": ",
            reason ? reason : describe_missing_function(&arena, proxy, function), ending));
    }
    if (thrower)
        *wk_argument(frame, 0) = (uintptr_t)(reason ? reason : "the library lacks this function");
    wk_release(&arena);
    wk_os_allow_signals(&signals);
    if (raises)
        wk_os_raise_delay_load_error(wk_library_name(table), wk_at(table, function->name),
                                     function->ordinal, !reason);
    if (fatal || raises) wk_os_abort();
    return_failure(table, function, frame);
    if (function->name_argument) hand_out(proxy, function, frame);
    return thrower;
}
