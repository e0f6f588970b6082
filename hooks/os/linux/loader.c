/* Libraries and symbols on Linux. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>

#include "base/path.h"
#include "os/os.h"

char *wk_os_pin_library_at(wk_arena *arena, const void *address) {
    Dl_info info; /* proxies are linked with DF_1_NODELETE */
    return dladdr(address, &info) ? wk_concat(arena, info.dli_fname) : NULL;
}

/* A fork in the middle of dl_iterate_phdr leaves the child's loader locked for ever. While a
 * library is missing every call to it walks the list, so forks wait for the walks to end. */
static unsigned walking, forking;

static void before_fork(void) {
    __atomic_add_fetch(&forking, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&walking, __ATOMIC_SEQ_CST)) sched_yield();
}

static void in_parent(void) { __atomic_sub_fetch(&forking, 1, __ATOMIC_SEQ_CST); }
static void in_child(void) { walking = forking = 0; }

__attribute__((constructor)) static void watch_forks(void) {
#ifdef __GLIBC__ /* its pthread_atfork is a static wrapper */
    int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *library);
    __register_atfork(before_fork, in_parent, in_child, NULL);
#else
    pthread_atfork(before_fork, in_parent, in_child);
#endif
}

static int walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context) {
    for (;;) {
        __atomic_add_fetch(&walking, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&forking, __ATOMIC_SEQ_CST)) break;
        __atomic_sub_fetch(&walking, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&forking, __ATOMIC_SEQ_CST)) sched_yield();
    }
    int result = dl_iterate_phdr(visit, context);
    __atomic_sub_fetch(&walking, 1, __ATOMIC_SEQ_CST);
    return result;
}

static const Elf64_Dyn *dynamic_entry(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[index];
        if (segment->p_type != PT_DYNAMIC) continue;
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(object->dlpi_addr + segment->p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry;
    }
    return NULL;
}

static const char *soname(const struct dl_phdr_info *object) {
    const Elf64_Dyn *name = dynamic_entry(object, DT_SONAME);
    const Elf64_Dyn *strings = dynamic_entry(object, DT_STRTAB);
    if (!name || !strings) return "";
    Elf64_Addr address = strings->d_un.d_ptr; /* glibc relocates it in place; musl does not */
    if (address < object->dlpi_addr) address += object->dlpi_addr;
    return (const char *)address + name->d_un.d_val;
}

typedef struct {
    wk_arena *arena;
    const char *name;
    char *path;
} name_query;

static int match_name(struct dl_phdr_info *object, size_t size, void *context) {
    name_query *query = context;
    if (!object->dlpi_name || !*object->dlpi_name) return 0;
    if (wk_equal(wk_base_name(object->dlpi_name), query->name) ||
        wk_equal(soname(object), query->name))
        query->path = wk_concat(query->arena, object->dlpi_name);
    return query->path != NULL;
}

/* RTLD_NOLOAD would search the disk on glibc, and on musl miss a library loaded by path. */
char *wk_os_loaded_path(wk_arena *arena, const char *name) {
    name_query query = {arena, name, NULL};
    walk_objects(match_name, &query);
    return query.path;
}

void *wk_os_load(wk_arena *arena, const char *path, const char **error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *text = dlerror();
        *error = wk_concat(arena, text ? text : "unknown error");
    }
    return library;
}

void *wk_os_load_by_name(wk_arena *arena, const char *name, bool driver, const char **error) {
    return wk_os_load(arena, name, error);
}

void wk_os_unload(void *library) { dlclose(library); }

char *wk_os_library_path(wk_arena *arena, void *library) {
    struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) ? NULL : wk_concat(arena, map->l_name);
}

static bool holds(const struct dl_phdr_info *object, const void *address) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[index];
        Elf64_Addr distance = (Elf64_Addr)address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && distance < segment->p_memsz) return true;
    }
    return false;
}

#ifdef __GLIBC__
enum { UNVERSIONED = 1, VERSIONED };

static int versioning_at(struct dl_phdr_info *object, size_t size, void *address) {
    if (!holds(object, address)) return 0;
    return dynamic_entry(object, DT_VERDEF) ? VERSIONED : UNVERSIONED;
}
#endif

static void *lookup(void *scope, const char *name, const char *version) {
    void *symbol = dlsym(scope, name);
#ifdef __GLIBC__
    /* The loader lets a library without versions satisfy any version; dlvsym does not. */
    if (*version && !(symbol && walk_objects(versioning_at, symbol) == UNVERSIONED))
        symbol = dlvsym(scope, name, version);
#endif
    if (!symbol) dlerror();
    return symbol;
}

static void *global_lookup(const char *name, const char *version) {
    void *program = dlopen(NULL, RTLD_NOW);
    return program ? lookup(program, name, version) : NULL;
}

/* Objects are listed in load order, so this gives 1 or 2 for the address that loaded first. */
static int first_loaded(struct dl_phdr_info *object, size_t size, void *pair) {
    const void **addresses = pair;
    return holds(object, addresses[0]) ? 1 : holds(object, addresses[1]) ? 2 : 0;
}

/* As for an eager import, what was global at import time wins, LD_PRELOAD's interposers too. */
void *wk_os_symbol(void *library, const char *name, const char *version, unsigned ordinal,
                   const void *proxy) {
    void *global = global_lookup(name, version);
    if (global && walk_objects(first_loaded, (const void *[]){global, proxy}) == 1) return global;
    return lookup(library, name, version);
}

const char *wk_os_added_folders(wk_arena *arena) { return ""; }

void wk_os_raise_delay_load_error(const char *library, const char *name, unsigned ordinal,
                                  bool library_loaded) {}

void *wk_os_python_symbol(const char *name) { return global_lookup(name, ""); }
