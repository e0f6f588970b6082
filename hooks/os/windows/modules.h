/* The DLLs that are loaded, as the loader lists them. */
#pragma once
#include "os/windows/wide.h"

/* The start of LDR_DATA_TABLE_ENTRY. */
typedef struct {
    LIST_ENTRY in_load_order, in_memory_order, in_start_order;
    char *base;
} wk_module_entry;

/* The start of PEB_LDR_DATA. Each list is a ring through its head. */
typedef struct {
    ULONG length, is_initialized;
    void *unused;
    LIST_ENTRY in_load_order, in_memory_order, in_start_order;
} wk_module_lists;

/* NULL if ntdll does not give them. */
wk_module_lists *wk_modules(void);
/* The DLL's imports, which an entry with no name ends. */
const IMAGE_IMPORT_DESCRIPTOR *wk_imports_of(const char *base);
