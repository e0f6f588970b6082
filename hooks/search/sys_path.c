#include "search/sys_path.h"

#include "os/lock.h"
#include "os/os.h"

typedef struct object object;

static struct {
    int (*is_initialized)(void);
    void *(*running_thread)(void);
    void *(*this_thread)(void);
    int (*add_pending_call)(int (*)(void *), void *);
    object *(*sys_attribute)(const char *);
    intptr_t (*size)(object *);
    object *(*item)(object *, intptr_t);
    object *(*encode)(object *);
    char *(*bytes)(object *);
    void (*hold)(object *);
    void (*release)(object *);
    void (*take_error)(object **, object **, object **);
    void (*restore_error)(object *, object *, object *);
} python;

static enum { UNKNOWN, PRESENT, ABSENT } python_state;
static wk_arena copy_memory;
static const char *copy;
static unsigned generation;
static bool copy_requested;

static bool find_python(void) {
    int known = __atomic_load_n(&python_state, __ATOMIC_ACQUIRE);
    if (known != UNKNOWN) return known == PRESENT;
#define FIND(field, name) (python.field = wk_os_python_symbol(name))
    bool found = FIND(is_initialized, "Py_IsInitialized") &&
                 (FIND(running_thread, "PyThreadState_GetUnchecked") ||
                  FIND(running_thread, "_PyThreadState_UncheckedGet")) &&
                 FIND(this_thread, "PyGILState_GetThisThreadState") &&
                 FIND(add_pending_call, "Py_AddPendingCall") &&
                 FIND(sys_attribute, "PySys_GetObject") && FIND(size, "PySequence_Size") &&
                 FIND(item, "PySequence_GetItem") && FIND(encode, "PyUnicode_EncodeFSDefault") &&
                 FIND(bytes, "PyBytes_AsString") && FIND(hold, "Py_IncRef") &&
                 FIND(release, "Py_DecRef") && FIND(take_error, "PyErr_Fetch") &&
                 FIND(restore_error, "PyErr_Restore");
    __atomic_store_n(&python_state, found ? PRESENT : ABSENT, __ATOMIC_RELEASE);
    return found;
}

/* PyGILState_Check always says yes once a subinterpreter has existed. */
static bool holds_gil(void) {
    void *running = python.running_thread();
    return running && running == python.this_thread();
}

static const char *read_sys_path(wk_arena *arena) {
    const char *folders = "";
    object *type, *value, *traceback;
    python.take_error(&type, &value, &traceback);
    object *path = python.sys_attribute("path");
    python.hold(path);
    for (intptr_t index = 0, count = path ? python.size(path) : 0; index < count; index++) {
        object *entry = python.item(path, index);
        object *encoded = entry ? python.encode(entry) : NULL;
        if (encoded) folders = wk_list_add(arena, folders, python.bytes(encoded));
        else python.restore_error(NULL, NULL, NULL); /* not a string: imports skip it too */
        python.release(encoded);
        python.release(entry);
    }
    python.release(path);
    python.restore_error(type, value, traceback);
    return folders;
}

static bool same_list(const char *left, const char *right) {
    for (; *left && wk_equal(left, right); left += wk_length(left) + 1)
        right += wk_length(right) + 1;
    return !*left && !*right;
}

static int take_copy(void *unused) {
    wk_arena scratch = {0}, memory = {0};
    const char *folders = read_sys_path(&scratch);
    folders = wk_copy(&memory, folders, wk_list_size(folders));
    wk_release(&scratch);
    wk_lock();
    if (!copy || !same_list(copy, folders)) {
        wk_arena old_memory = copy_memory;
        copy = folders;
        copy_memory = memory;
        memory = old_memory;
        __atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&copy_requested, false, __ATOMIC_RELEASE);
    wk_unlock();
    wk_release(&memory);
    return 0;
}

void wk_sys_path_refresh(void) {
    if (wk_os_is_last_thread() || !find_python() || !python.is_initialized()) return;
    if (holds_gil()) {
        take_copy(NULL);
        return;
    }
    /* Python on Windows releases the GIL while it loads a module, so imports come this way.
     * Only on a thread that Python knows: older versions take the interpreter from it. */
    if (python.this_thread() && !__atomic_exchange_n(&copy_requested, true, __ATOMIC_ACQ_REL) &&
        python.add_pending_call(take_copy, NULL))
        __atomic_store_n(&copy_requested, false, __ATOMIC_RELEASE);
}

unsigned wk_sys_path_generation(void) { return __atomic_load_n(&generation, __ATOMIC_ACQUIRE); }

const char *wk_sys_path(wk_arena *arena) {
    wk_lock();
    const char *folders = copy ? wk_copy(arena, copy, wk_list_size(copy)) : NULL;
    wk_unlock();
    return folders;
}
