/* Redoes the relocations of a file that has been relocated, but has not run any code yet. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "os/linux/objects.h"
#include "os/os.h"

#ifdef __aarch64__
enum { ABSOLUTE = R_AARCH64_ABS64, DATA = R_AARCH64_GLOB_DAT, CALL = R_AARCH64_JUMP_SLOT };
#else
enum { ABSOLUTE = R_X86_64_64, DATA = R_X86_64_GLOB_DAT, CALL = R_X86_64_JUMP_SLOT };
#endif

typedef struct {
    const char *proxy;
    wk_rebinder *real;
    void *context;
} request;

/* The loader has protected the whole pages of PT_GNU_RELRO. */
static void protect(const struct dl_phdr_info *object, int protection) {
    const Elf64_Phdr *relro = wk_object_segment(object, PT_GNU_RELRO);
    if (!relro) return;
    uintptr_t page = (uintptr_t)getpagesize(), start = object->dlpi_addr + relro->p_vaddr;
    uintptr_t first = start & -page, end = (start + relro->p_memsz) & -page;
    if (end > first && mprotect((void *)first, end - first, protection)) wk_os_abort();
}

static void redo(const struct dl_phdr_info *object, const request *wanted, Elf64_Sxword table,
                 Elf64_Sxword size) {
    const Elf64_Rela *each = (const Elf64_Rela *)wk_object_table(object, table);
    const Elf64_Sym *symbols = (const Elf64_Sym *)wk_object_table(object, DT_SYMTAB);
    const char *strings = wk_object_table(object, DT_STRTAB);
    for (size_t left = each ? wk_object_value(object, size) / sizeof *each : 0; left--; each++) {
        unsigned type = ELF64_R_TYPE(each->r_info);
        if (type != ABSOLUTE && type != DATA && type != CALL) continue;
        char **place = (char **)(object->dlpi_addr + each->r_offset);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(each->r_info)];
        const char *weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? strings + symbol->st_name : NULL;
        char *old = *place - each->r_addend, *real = wanted->real(old, weak, wanted->context);
        if (real != old) *place = real + each->r_addend;
    }
}

static int rebind(struct dl_phdr_info *object, size_t size, void *context) {
    const request *wanted = context;
    if (!wk_object_links(object, wanted->proxy)) return 0;
    protect(object, PROT_READ | PROT_WRITE);
    redo(object, wanted, DT_RELA, DT_RELASZ);
    redo(object, wanted, DT_JMPREL, DT_PLTRELSZ);
    protect(object, PROT_READ);
    return 0;
}

void wk_os_rebind(const char *proxy_name, wk_rebinder *real, void *context) {
    wk_walk_objects(rebind, &(request){proxy_name, real, context});
}
