#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "os.h"
#include "path.h"

enum { LONGEST_PATH = 4096 }; /* PATH_MAX */

int __cxa_atexit(void (*callback)(void *), void *argument, void *library);

void *wk_os_allocate(size_t size) { return calloc(1, size); }
void wk_os_free(void *memory) { free(memory); }
void wk_os_abort(void) { abort(); }
void wk_os_yield(void) { sched_yield(); }
unsigned wk_os_process_id(void) { return (unsigned)getpid(); }
unsigned wk_os_last_error(void) { return (unsigned)errno; }
void wk_os_set_last_error(unsigned error) { errno = (int)error; }

void wk_os_print(const char *text) {
    for (size_t left = wk_length(text); left;) {
        ssize_t written = write(STDERR_FILENO, text, left);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return;
        text += written, left -= (size_t)written;
    }
}

const char *wk_os_variable(wk_arena *arena, const char *name) {
    const char *value = getenv(name);
    return value ? wk_concat(arena, value) : "";
}

/* Exit handlers run newest first, and a library registers its destructors as it loads. */
void wk_os_at_exit(void (*callback)(void *), void *argument) {
    __cxa_atexit(callback, argument, NULL);
}

bool wk_os_libraries_are_closing(bool exit_callback_ran) { return exit_callback_ran; }

char *wk_os_real_path(wk_arena *arena, const char *path) {
    /* An unversioned import gets glibc's oldest realpath, which needs a buffer. */
    return realpath(path, wk_allocate(arena, LONGEST_PATH));
}

bool wk_os_is_file(const char *path) { return access(path, F_OK) == 0; }

const char *wk_os_matching_files(wk_arena *arena, const char *folder, const char *glob) {
    const char *names = "";
    DIR *listing = opendir(folder);
    if (!listing) return names;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (wk_matches(glob, entry->d_name)) names = wk_list_add(arena, names, entry->d_name);
    closedir(listing);
    return names;
}

wk_file wk_os_open(const char *path) { return open(path, O_RDONLY | O_CLOEXEC); }
void wk_os_close(wk_file file) { close((int)file); }

size_t wk_os_read(wk_file file, uint64_t offset, void *buffer, size_t size) {
    ssize_t count = pread((int)file, buffer, size, (off_t)offset);
    return count < 0 ? 0 : (size_t)count;
}

char *wk_os_pin_library_at(wk_arena *arena, const void *address) {
    Dl_info info; /* proxies are linked with DF_1_NODELETE */
    return dladdr(address, &info) ? wk_concat(arena, info.dli_fname) : NULL;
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
    dl_iterate_phdr(match_name, &query);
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

#ifdef __GLIBC__
enum { UNVERSIONED = 1, VERSIONED };

static int versioning_at(struct dl_phdr_info *object, size_t size, void *address) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[index];
        Elf64_Addr distance = (Elf64_Addr)address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && distance < segment->p_memsz)
            return dynamic_entry(object, DT_VERDEF) ? VERSIONED : UNVERSIONED;
    }
    return 0;
}
#endif

static void *lookup(void *scope, const char *name, const char *version) {
    void *symbol = dlsym(scope, name);
#ifdef __GLIBC__
    /* The loader lets a library without versions satisfy any version; dlvsym does not. */
    if (*version && !(symbol && dl_iterate_phdr(versioning_at, symbol) == UNVERSIONED))
        symbol = dlvsym(scope, name, version);
#endif
    if (!symbol) dlerror();
    return symbol;
}

static void *global_lookup(const char *name, const char *version) {
    void *program = dlopen(NULL, RTLD_NOW);
    return program ? lookup(program, name, version) : NULL;
}

/* The global scope comes first, as for an eager import, so LD_PRELOAD interposers still win. */
void *wk_os_symbol(void *library, const char *name, const char *version, unsigned ordinal) {
    void *symbol = global_lookup(name, version);
    return symbol ? symbol : lookup(library, name, version);
}

void *wk_os_python_symbol(const char *name) { return global_lookup(name, ""); }
