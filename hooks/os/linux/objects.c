#define _GNU_SOURCE
#include "os/linux/objects.h"

#include <pthread.h>
#include <sched.h>

#include "base/text.h"

/* A fork in the middle of dl_iterate_phdr leaves the child's loader locked for ever. While a
 * library is missing every call to it walks the list, so forks wait for the walks to end. */
static unsigned walking, forking;

static void before_fork(void) {
    __atomic_add_fetch(&forking, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&walking, __ATOMIC_SEQ_CST)) sched_yield();
}

static void in_parent(void) { __atomic_sub_fetch(&forking, 1, __ATOMIC_SEQ_CST); }
static void in_child(void) { walking = forking = 0; }

__attribute__((constructor)) static void watch_forks(void) {
#ifdef __GLIBC__ /* its pthread_atfork is a static wrapper */
    int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *library);
    __register_atfork(before_fork, in_parent, in_child, NULL);
#else
    pthread_atfork(before_fork, in_parent, in_child);
#endif
}

int wk_walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context) {
    for (;;) {
        __atomic_add_fetch(&walking, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&forking, __ATOMIC_SEQ_CST)) break;
        __atomic_sub_fetch(&walking, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&forking, __ATOMIC_SEQ_CST)) sched_yield();
    }
    int result = dl_iterate_phdr(visit, context);
    __atomic_sub_fetch(&walking, 1, __ATOMIC_SEQ_CST);
    return result;
}

const Elf64_Phdr *wk_object_segment(const struct dl_phdr_info *object, Elf64_Word type) {
    for (int index = 0; index < object->dlpi_phnum; index++)
        if (object->dlpi_phdr[index].p_type == type) return &object->dlpi_phdr[index];
    return NULL;
}

static const Elf64_Dyn *dynamic_table(const struct dl_phdr_info *object) {
    static const Elf64_Dyn empty = {DT_NULL};
    const Elf64_Phdr *segment = wk_object_segment(object, PT_DYNAMIC);
    return segment ? (const Elf64_Dyn *)(object->dlpi_addr + segment->p_vaddr) : &empty;
}

static const Elf64_Dyn *dynamic_entry(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = dynamic_table(object); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry;
    return NULL;
}

bool wk_object_links(const struct dl_phdr_info *object, const char *name) {
    const char *strings = wk_object_table(object, DT_STRTAB);
    for (const Elf64_Dyn *entry = dynamic_table(object); strings && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED && wk_equal(strings + entry->d_un.d_val, name)) return true;
    return false;
}

bool wk_object_holds(const struct dl_phdr_info *object, const void *address) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[index];
        Elf64_Addr distance = (Elf64_Addr)address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && distance < segment->p_memsz) return true;
    }
    return false;
}

const char *wk_object_table(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = dynamic_entry(object, tag);
    if (!entry) return NULL;
    Elf64_Addr address = entry->d_un.d_ptr; /* glibc relocates some in place; musl does not */
    return (const char *)(address < object->dlpi_addr ? address + object->dlpi_addr : address);
}

Elf64_Xword wk_object_value(const struct dl_phdr_info *object, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = dynamic_entry(object, tag);
    return entry ? entry->d_un.d_val : 0;
}

const char *wk_object_soname(const struct dl_phdr_info *object) {
    const Elf64_Dyn *name = dynamic_entry(object, DT_SONAME);
    const char *strings = wk_object_table(object, DT_STRTAB);
    return name && strings ? strings + name->d_un.d_val : "";
}
