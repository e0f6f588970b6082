/* Exit handlers, which C++ destructors are too, run newest first. So those of a library that loaded
 * late would run before its importers'. One more handler, newer than the library's, runs the
 * importers' first. On musl, __cxa_finalize does nothing, and neither does this. */
#define _GNU_SOURCE
#include "base/path.h"
#include "os/linux/objects.h"
#include "os/os.h"

int __cxa_atexit(void (*callback)(void *), void *argument, void *file);
void __cxa_finalize(void *file);

typedef struct loaded_file {
    struct loaded_file *earlier;
    struct dl_phdr_info info;
    bool is_finished;
} loaded_file;

typedef struct {
    wk_arena arena;
    loaded_file *newest;
} loaded_files;

static int list_file(struct dl_phdr_info *object, size_t size, void *context) {
    loaded_files *files = context;
    loaded_file *file = wk_allocate(&files->arena, sizeof *file);
    file->earlier = files->newest;
    memcpy(&file->info, object, size < sizeof *object ? size : sizeof *object);
    files->newest = file;
    return 0;
}

/* A file registers its handlers under the address of its __dso_handle, which is not exported. GCC's
 * start-up code makes it a word that points at itself, and without that code lld puts it at the
 * ELF header. Finalizing any other address does nothing. */
static void run_handlers_of(const struct dl_phdr_info *object) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[index];
        if (segment->p_type != PT_LOAD) continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        if (segment->p_offset == 0) __cxa_finalize((void *)start);
        if (!(segment->p_flags & PF_W)) continue;
        for (void **word = (void **)((start + 7) & -8); (uintptr_t)(word + 1) <= end; word++)
            if (*word == word) __cxa_finalize(word);
    }
}

static bool links(const loaded_file *importer, const loaded_file *library) {
    return wk_object_links(&importer->info, wk_base_name(library->info.dlpi_name)) ||
           wk_object_links(&importer->info, wk_object_soname(&library->info));
}

/* Whatever links the file finishes before it. */
static void finish(const loaded_files *files, loaded_file *file) {
    file->is_finished = true;
    for (loaded_file *other = files->newest; other; other = other->earlier)
        if (!other->is_finished && links(other, file)) finish(files, other);
    run_handlers_of(&file->info);
}

static void finish_importers(void *proxy) {
    loaded_files files = {0};
    wk_walk_objects(list_file, &files);
    for (loaded_file *file = files.newest; file; file = file->earlier)
        if (wk_object_holds(&file->info, proxy)) {
            finish(&files, file);
            break;
        }
    wk_release(&files.arena);
}

void wk_os_close_after_importers(const void *proxy, const char *library_path) {
    __cxa_atexit(finish_importers, (void *)proxy, NULL);
}
