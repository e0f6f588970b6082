/* The DT_NEEDED entries of a file that is not loaded. A damaged file just has none. */
#include <elf.h>

#include "os/os.h"

enum { MOST_ENTRIES = 4096, LONGEST_NAME = 256 };

static bool read_all(wk_file file, uint64_t offset, void *buffer, size_t size) {
    return wk_os_read(file, offset, buffer, size) == size;
}

const char *wk_needed_libraries(wk_arena *arena, wk_file file) {
    Elf64_Ehdr header;
    if (!read_all(file, 0, &header, sizeof header) || header.e_ident[EI_MAG0] != ELFMAG0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return "";
    Elf64_Phdr *segments = wk_allocate(arena, header.e_phnum * sizeof *segments);
    if (!read_all(file, header.e_phoff, segments, header.e_phnum * sizeof *segments)) return "";

    Elf64_Dyn *entries = wk_allocate(arena, (MOST_ENTRIES + 1) * sizeof *entries);
    for (int index = 0; index < header.e_phnum; index++)
        if (segments[index].p_type == PT_DYNAMIC)
            wk_os_read(file, segments[index].p_offset, entries, MOST_ENTRIES * sizeof *entries);

    uint64_t strings = 0;
    for (Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++)
        for (int index = 0; entry->d_tag == DT_STRTAB && index < header.e_phnum; index++) {
            uint64_t distance = entry->d_un.d_ptr - segments[index].p_vaddr;
            if (segments[index].p_type == PT_LOAD && distance < segments[index].p_filesz)
                strings = segments[index].p_offset + distance;
        }

    const char *names = "";
    for (Elf64_Dyn *entry = entries; strings && entry->d_tag != DT_NULL; entry++) {
        char name[LONGEST_NAME + 1] = {0};
        if (entry->d_tag != DT_NEEDED) continue;
        wk_os_read(file, strings + entry->d_un.d_val, name, LONGEST_NAME);
        names = wk_list_add(arena, names, name);
    }
    return names;
}
