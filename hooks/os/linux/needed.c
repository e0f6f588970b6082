/* The dynamic entries of a file that is not loaded. A damaged file just has none. */
#include <elf.h>

#include "os/os.h"

enum { MOST_ENTRIES = 4096, LONGEST_NAME = 256, LARGEST_STRINGS = 1 << 24 };

typedef struct {
    Elf64_Dyn *entries;
    uint64_t strings, strings_size; /* the offset is 0 if there are none */
} dynamic_table;

static bool read_all(wk_file file, uint64_t offset, void *buffer, size_t size) {
    return wk_os_read(file, offset, buffer, size) == size;
}

static dynamic_table read_dynamic_table(wk_arena *arena, wk_file file) {
    dynamic_table table = {wk_allocate(arena, (MOST_ENTRIES + 1) * sizeof(Elf64_Dyn))};
    Elf64_Ehdr header;
    if (!read_all(file, 0, &header, sizeof header) || header.e_ident[EI_MAG0] != ELFMAG0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return table;
    Elf64_Phdr *segments = wk_allocate(arena, header.e_phnum * sizeof *segments);
    if (!read_all(file, header.e_phoff, segments, header.e_phnum * sizeof *segments)) return table;

    for (int index = 0; index < header.e_phnum; index++)
        if (segments[index].p_type == PT_DYNAMIC)
            wk_os_read(file, segments[index].p_offset, table.entries,
                       MOST_ENTRIES * sizeof(Elf64_Dyn));

    for (Elf64_Dyn *entry = table.entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRSZ) table.strings_size = entry->d_un.d_val;
        for (int index = 0; entry->d_tag == DT_STRTAB && index < header.e_phnum; index++) {
            uint64_t distance = entry->d_un.d_ptr - segments[index].p_vaddr;
            if (segments[index].p_type == PT_LOAD && distance < segments[index].p_filesz)
                table.strings = segments[index].p_offset + distance;
        }
    }
    return table;
}

const char *wk_needed_libraries(wk_arena *arena, wk_file file) {
    dynamic_table table = read_dynamic_table(arena, file);
    const char *names = "";
    for (Elf64_Dyn *entry = table.entries; table.strings && entry->d_tag != DT_NULL; entry++) {
        char name[LONGEST_NAME + 1] = {0};
        if (entry->d_tag != DT_NEEDED) continue;
        wk_os_read(file, table.strings + entry->d_un.d_val, name, LONGEST_NAME);
        names = wk_list_add(arena, names, name);
    }
    return names;
}

const char *wk_export_names(wk_arena *arena, wk_file file, size_t *size) {
    dynamic_table table = read_dynamic_table(arena, file);
    *size = table.strings && table.strings_size <= LARGEST_STRINGS ? table.strings_size : 0;
    char *names = wk_allocate(arena, *size + 1);
    wk_os_read(file, table.strings, names, *size);
    return names;
}
