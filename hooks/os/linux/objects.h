/* The files that are loaded, as the loader lists them. Define _GNU_SOURCE first. */
#pragma once
#include <link.h>
#include <stdbool.h>

int wk_walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
const Elf64_Phdr *wk_object_segment(const struct dl_phdr_info *object, Elf64_Word type);
bool wk_object_links(const struct dl_phdr_info *object, const char *name);
bool wk_object_holds(const struct dl_phdr_info *object, const void *address);
/* What a dynamic tag points to, or NULL. */
const char *wk_object_table(const struct dl_phdr_info *object, Elf64_Sxword tag);
Elf64_Xword wk_object_value(const struct dl_phdr_info *object, Elf64_Sxword tag); /* or 0 */
const char *wk_object_soname(const struct dl_phdr_info *object);
