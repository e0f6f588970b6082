/* Finds the definition that the loader would have bound an eager import to. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "os/linux/objects.h"
#include "os/os.h"

/* Objects are listed in load order, so this gives 1 or 2 for the address that loaded first. */
static int first_loaded(struct dl_phdr_info *object, size_t size, void *pair) {
    const void **addresses = pair;
    return wk_object_holds(object, addresses[0]) | wk_object_holds(object, addresses[1]) << 1;
}

static bool loaded_before(const void *one, const void *other) {
    return wk_walk_objects(first_loaded, (const void *[]){one, other}) == 1;
}

#ifdef __GLIBC__
typedef struct {
    const void *address;
    const Elf64_Verdef *next;
    const char *strings;
} versions;

static int read_versions(struct dl_phdr_info *object, size_t size, void *context) {
    versions *found = context;
    if (!wk_object_holds(object, found->address)) return 0;
    found->next = (const Elf64_Verdef *)wk_object_table(object, DT_VERDEF);
    found->strings = wk_object_table(object, DT_STRTAB);
    return 1;
}

/* Those that the file at this address defines, oldest first. */
static versions versions_at(const void *address) {
    versions found = {address};
    wk_walk_objects(read_versions, &found);
    return found;
}

static const char *next_version(versions *all) {
    for (const Elf64_Verdef *each; (each = all->next);) {
        const char *start = (const char *)each;
        all->next = each->vd_next ? (const Elf64_Verdef *)(start + each->vd_next) : NULL;
        if (!(each->vd_flags & VER_FLG_BASE))
            return all->strings + ((const Elf64_Verdaux *)(start + each->vd_aux))->vda_name;
    }
    return NULL;
}

/* dlsym takes a symbol's default version. The loader prefers the file's oldest. */
static void *without_version(void *scope, const char *name, void *newest) {
    struct link_map *map;
    if (!newest && dlinfo(scope, RTLD_DI_LINKMAP, &map)) return NULL;
    versions all = versions_at(newest ? newest : map->l_ld);
    const char *version = next_version(&all);
    void *oldest = version ? dlvsym(scope, name, version) : NULL;
    return oldest && !(newest && loaded_before(newest, oldest)) ? oldest : newest;
}

/* The loader lets a definition without a version satisfy any; dlvsym does not. */
static void *with_version(void *scope, const char *name, const char *version, void *first) {
    void *exact = dlvsym(scope, name, version);
    if (!first || (exact && !loaded_before(first, exact))) return exact;
    versions all = versions_at(first);
    for (const char *other; (other = next_version(&all));)
        if (dlvsym(scope, name, other) == first) return exact;
    return first;
}
#endif

static void *lookup(void *scope, const char *name, const char *version) {
    void *symbol = dlsym(scope, name);
#ifdef __GLIBC__
    symbol = *version ? with_version(scope, name, version, symbol)
                      : without_version(scope, name, symbol);
#endif
    dlerror();
    return symbol;
}

static void *global_lookup(const char *name, const char *version) {
    void *program = dlopen(NULL, RTLD_NOW);
    return program ? lookup(program, name, version) : NULL;
}

/* As for an eager import, what was global at import time wins, LD_PRELOAD's interposers too. */
void *wk_os_symbol(void *library, const char *name, const char *version, unsigned ordinal,
                   const void *proxy) {
    void *global = global_lookup(name, version);
    return global && loaded_before(global, proxy) ? global : lookup(library, name, version);
}

void *wk_os_python_symbol(const char *name) { return global_lookup(name, ""); }

void *wk_os_cxx_symbol(const char *name) {
    void *runtime = dlopen("libstdc++.so.6", RTLD_NOW);
    return runtime ? lookup(runtime, name, "") : NULL;
}
