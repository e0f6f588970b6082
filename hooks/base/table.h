/* The read-only table in every proxy. wheelkit/proxy/table.py writes it; keep the two in step.
 * A proxy only ever meets the hook it was made with, whose name covers these sources. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Offsets from the start of the table. A list is a run of texts that an empty one ends. */
typedef uint32_t wk_text_offset, wk_list_offset;

#define WK_TABLE_MAGIC "\x89wheelkit-proxy"

enum {
    WK_DRIVER = 1,
    WK_BUNDLED = 2,         /* the wheel's copy wins even over one that is already loaded */
    WK_WAS_DELAYED = 4,     /* a linker's delay import, whose callers may catch its exception */
    WK_AT_IMPORT = 8,       /* the library is bound as the proxy loads, if it is there */
    WK_FINAL = 16,          /* the importer has read placeholders by then, so there is no retry */
    WK_RUN_PATH_FIRST = 32, /* the run path comes before LD_LIBRARY_PATH, as DT_RPATH does */
};

typedef struct {
    char magic[16];
    uint32_t format;
    uint32_t function_count;
    uint32_t functions;
    wk_text_offset library;
    uint32_t flags;
    int32_t slots;           /* one pointer per function, then one for the hook's state */
    wk_text_offset importer; /* who needs the library, for messages */
    wk_text_offset advice;
    wk_text_offset family;        /* libraries with equal text share an installation */
    wk_text_offset site;          /* site-packages, from the proxy's folder */
    wk_text_offset shipped_in;    /* folder of the wheel's own copy, likewise; may be empty */
    wk_text_offset opener;        /* a file beside the proxy that links the library; may be empty */
    wk_list_offset run_path;      /* absolute, or from the proxy's folder */
    wk_list_offset pip_folders;   /* this library's, under a site folder */
    wk_list_offset other_folders; /* the same with its relatives' */
    wk_list_offset homes;         /* variables that name an installation */
    wk_list_offset companions;    /* file name globs */
    wk_list_offset drivers;       /* file name globs */
    wk_list_offset relatives;     /* pairs of a file name glob and advice */
    wk_list_offset companion_callers; /* the functions that need them; empty for all */
} wk_table;

enum wk_role {
    WK_CALL,
    WK_OPEN, /* these three register kernels */
    WK_USE,
    WK_CLOSE,
    WK_ATTACH,       /* the proxy's own constructor */
    WK_VARIABLE = 6, /* its slot holds the address of its placeholder */
    WK_HANDED_OUT,   /* not imported, but given to callers that ask for it by name */
    WK_RUNTIME,      /* of the C++ runtime, which needs the library only if it is too old */
};

enum wk_result { WK_NO_RESULT, WK_INTEGER, WK_POINTER, WK_STRUCT, WK_OBJECT, WK_THROW, WK_TYPE };

typedef struct {
    int32_t table; /* from this record */
    wk_text_offset name;
    wk_text_offset version;
    uint16_t ordinal;
    uint16_t popped; /* bytes that a 32-bit stdcall function takes off the stack */
    uint8_t role;
    uint8_t argument_count; /* of a registration call */
    uint8_t result_kind;
    uint8_t write_count;
    uint32_t writes;
    int64_t result; /* the integer, the offset pointed to, or the struct's size */
    /* For a function that hands out functions: argument positions from 1, or 0 for none. */
    uint32_t name_argument;
    uint32_t pointer_argument; /* without one, the function is the result */
} wk_function;

typedef struct {
    uint16_t argument;
    uint16_t size;
    uint32_t value_kind;
    int64_t value;
} wk_write;

static inline const char *wk_at(const wk_table *table, uint32_t offset) {
    return (const char *)table + offset;
}

static inline const char *wk_library_name(const wk_table *table) {
    return wk_at(table, table->library);
}

static inline const wk_function *wk_functions(const wk_table *table) {
    return (const wk_function *)wk_at(table, table->functions);
}

static inline void **wk_slots(const wk_table *table) {
    return (void **)((intptr_t)table + table->slots);
}

static inline bool wk_is_shipped(const wk_table *table) { return *wk_at(table, table->shipped_in); }
