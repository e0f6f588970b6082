/* The eager imports and the exports of a DLL that is not loaded. A damaged file just has none. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/path.h"
#include "os/os.h"

enum { MOST_IMPORTS = 4096, LARGEST_EXPORTS = 1 << 24 };

typedef struct {
    wk_file file;
    IMAGE_SECTION_HEADER *sections;
    unsigned section_count;
    IMAGE_DATA_DIRECTORY imports, exports;
} image;

static void read_at_address(const image *dll, DWORD address, void *buffer, size_t size) {
    for (unsigned index = 0; index < dll->section_count; index++) {
        DWORD distance = address - dll->sections[index].VirtualAddress;
        if (distance < dll->sections[index].SizeOfRawData)
            wk_os_read(dll->file, dll->sections[index].PointerToRawData + distance, buffer, size);
    }
}

static image read_headers(wk_arena *arena, wk_file file) {
    IMAGE_DOS_HEADER dos = {0};
    IMAGE_NT_HEADERS headers = {0};
    wk_os_read(file, 0, &dos, sizeof dos);
    wk_os_read(file, (DWORD)dos.e_lfanew, &headers, sizeof headers);
    if (headers.Signature != IMAGE_NT_SIGNATURE ||
        headers.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC)
        return (image){file};

    image dll = {file, NULL, headers.FileHeader.NumberOfSections};
    size_t table_size = dll.section_count * sizeof *dll.sections;
    DWORD table = dos.e_lfanew + offsetof(IMAGE_NT_HEADERS, OptionalHeader) +
                  headers.FileHeader.SizeOfOptionalHeader;
    dll.sections = wk_allocate(arena, table_size);
    wk_os_read(file, table, dll.sections, table_size);
    dll.imports = headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
    dll.exports = headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT];
    return dll;
}

const char *wk_export_names(wk_arena *arena, wk_file file, size_t *size) {
    image dll = read_headers(arena, file);
    *size = dll.exports.Size <= LARGEST_EXPORTS ? dll.exports.Size : 0;
    char *names = wk_allocate(arena, *size + 1);
    read_at_address(&dll, dll.exports.VirtualAddress, names, *size);
    return names;
}

const char *wk_needed_libraries(wk_arena *arena, wk_file file) {
    image dll = read_headers(arena, file);
    const char *names = "";
    DWORD imports = dll.imports.VirtualAddress;
    for (unsigned index = 0; imports && index < MOST_IMPORTS; index++) {
        IMAGE_IMPORT_DESCRIPTOR import = {0};
        char name[MAX_PATH + 1] = {0};
        read_at_address(&dll, imports + index * sizeof import, &import, sizeof import);
        if (!import.Name) break;
        read_at_address(&dll, import.Name, name, MAX_PATH);
        /* API sets are names that only the loader can resolve. */
        if (!wk_matches_any("api-ms-*\0ext-ms-*\0", name)) names = wk_list_add(arena, names, name);
    }
    return names;
}
