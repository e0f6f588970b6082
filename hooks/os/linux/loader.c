/* Libraries on Linux. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "os/linux/objects.h"
#include "os/os.h"

char *wk_os_pin_library_at(wk_arena *arena, const void *address) {
    Dl_info info; /* proxies are linked with DF_1_NODELETE */
    return dladdr(address, &info) ? wk_concat(arena, info.dli_fname) : NULL;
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
        wk_equal(wk_object_soname(object), query->name))
        query->path = wk_concat(query->arena, object->dlpi_name);
    return query->path != NULL;
}

/* RTLD_NOLOAD would search the disk on glibc, and on musl miss a library loaded by path. */
char *wk_os_loaded_path(wk_arena *arena, const char *name) {
    name_query query = {arena, name, NULL};
    wk_walk_objects(match_name, &query);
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

/* A file that dlopen loads inherits no run path, but one that the opener links does. */
void *wk_os_load_as_linked(wk_arena *arena, const char *path, const char *opener) {
    const char *error;
    if (opener) wk_os_load(arena, opener, &error);
    return wk_os_load(arena, path, &error);
}

bool wk_os_finds(wk_arena *arena, const char *name, bool driver) {
#ifdef __GLIBC__
    /* It searches as for a load, and has no error to give if it finds a file that fits. */
    dlerror();
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library) dlclose(library);
    return library || !dlerror();
#else
    const char *folders = wk_concat(arena, wk_os_variable(arena, "LD_LIBRARY_PATH"),
                                    ":/lib:/usr/local/lib:/usr/lib");
    WK_EACH(folder, wk_split(arena, folders, ':'))
        if (wk_os_is_file(wk_join(arena, folder, name))) return true;
    return false;
#endif
}

bool wk_os_means_absent(wk_arena *arena, const char *error) {
    return wk_matches(wk_concat(arena, "*", strerror(ENOENT), "*"), error);
}

void wk_os_unload(void *library) { dlclose(library); }

char *wk_os_library_path(wk_arena *arena, void *library) {
    struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) ? NULL : wk_concat(arena, map->l_name);
}

const char *wk_os_added_folders(wk_arena *arena) { return ""; }

void wk_os_raise_delay_load_error(const char *library, const char *name, unsigned ordinal,
                                  bool library_loaded) {}
