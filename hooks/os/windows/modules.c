#include "os/windows/modules.h"

/* The start of the PEB. */
typedef struct {
    BYTE flags[4];
    void *unused[2];
    wk_module_lists *modules;
} process_block;

wk_module_lists *wk_modules(void) {
    process_block *(WINAPI * current)(void) = wk_export_of(L"ntdll.dll", "RtlGetCurrentPeb");
    return current ? current()->modules : NULL;
}

const IMAGE_IMPORT_DESCRIPTOR *wk_imports_of(const char *base) {
    static const IMAGE_IMPORT_DESCRIPTOR none;
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    const IMAGE_OPTIONAL_HEADER *optional = &headers->OptionalHeader;
    if (optional->Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC ||
        optional->NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_IMPORT)
        return &none;
    DWORD address = optional->DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    return address ? (const void *)(base + address) : &none;
}
