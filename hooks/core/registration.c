/* CUDA and HIP modules register their kernels as they load. While the runtime is missing those
 * calls are recorded, and they are replayed in order if it turns up. */
#include "core/proxy.h"
#include "os/lock.h"
#include "os/os.h"

enum { MOST_ARGUMENTS = 12 };

/* Its address is the handle that the importer holds. */
struct wk_module {
    uintptr_t fat_binary; /* first, since a real handle points to this too */
    wk_module *next;
    uintptr_t real_handle;
    bool replayed, closed;
};

struct wk_recorded_call {
    wk_recorded_call *next;
    const wk_function *function;
    wk_module *module;
    uintptr_t arguments[MOST_ARGUMENTS];
};

static wk_module *find_module(wk_proxy *proxy, uintptr_t handle) {
    wk_module *module = __atomic_load_n(&proxy->modules, __ATOMIC_ACQUIRE);
    while (module && (uintptr_t)module != handle) module = module->next;
    return module;
}

static void record(wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    uintptr_t first = *wk_argument(frame, 0);
    wk_module *module;
    if (function->role == WK_OPEN) {
        module = wk_allocate(NULL, sizeof *module);
        *module = (wk_module){.fat_binary = first, .next = proxy->modules};
        __atomic_store_n(&proxy->modules, module, __ATOMIC_RELEASE);
    } else {
        module = find_module(proxy, first);
    }
    frame->result = function->role == WK_OPEN ? (intptr_t)module : 0;
    if (!module) return;
    if (function->role == WK_CLOSE && !module->replayed) {
        module->closed = true; /* its code may be unmapped next */
        return;
    }
    wk_recorded_call *call = wk_allocate(NULL, sizeof *call);
    call->function = function;
    call->module = module;
    for (int index = 0; index < function->argument_count; index++)
        call->arguments[index] = *wk_argument(frame, index);
    *(proxy->first_call ? &proxy->last_call->next : &proxy->first_call) = call;
    proxy->last_call = call;
}

bool wk_record_unless_ready(wk_proxy *proxy, const wk_function *function, wk_frame *frame) {
    wk_lock();
    bool recording = !proxy->ready;
    if (recording) record(proxy, function, frame);
    wk_unlock();
    return recording;
}

static void replay_call(wk_proxy *proxy, wk_recorded_call *call) {
    typedef uintptr_t word;
    /* The caller cleans up in all these conventions, so unused arguments do no harm. */
    word (*target)(word, word, word, word, word, word, word, word, word, word, word, word) =
        proxy->registration_targets[call->function - wk_functions(proxy->table)];
    if (!target) return;
    bool opens = call->function->role == WK_OPEN;
    const word *a = call->arguments;
    word result = target(opens ? a[0] : call->module->real_handle, a[1], a[2], a[3], a[4], a[5],
                         a[6], a[7], a[8], a[9], a[10], a[11]);
    if (opens) call->module->real_handle = result;
}

static bool is_replaying(wk_proxy *proxy, unsigned process) {
    return __atomic_load_n(&proxy->replaying_process, __ATOMIC_ACQUIRE) == process;
}

bool wk_replay(wk_proxy *proxy) {
    if (__atomic_load_n(&proxy->ready, __ATOMIC_ACQUIRE)) return true;
    unsigned self = wk_os_process_id();
    if (is_replaying(proxy, self)) return false;
    /* Lookups take the loader's lock, which a thread that waits for the replay may hold. */
    const wk_function *functions = wk_functions(proxy->table);
    for (uint32_t index = 0; index < proxy->table->function_count; index++)
        if (functions[index].role != WK_CALL)
            proxy->registration_targets[index] = wk_real_function(proxy, &functions[index]);

    wk_lock();
    if (is_replaying(proxy, self)) {
        wk_unlock();
        return false;
    }
    proxy->replaying_process = self;
    for (wk_recorded_call *call; (call = proxy->first_call);) {
        proxy->first_call = call->next;
        if (call->module->closed) continue;
        call->module->replayed = true;
        wk_unlock();
        replay_call(proxy, call);
        wk_lock();
    }
    __atomic_store_n(&proxy->ready, true, __ATOMIC_RELEASE);
    wk_unlock();
    return true;
}

void wk_translate_handle(wk_proxy *proxy, uintptr_t *handle) {
    wk_module *module = find_module(proxy, *handle);
    if (module) *handle = module->real_handle;
}
