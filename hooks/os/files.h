/* Whole files in memory. */
#pragma once
#include "base/text.h"

/* The content, followed by a zero byte. A file that cannot be read has the size 0. */
const char *wk_read_file(wk_arena *arena, const char *path, size_t *size);
/* The first place, at a multiple of four bytes, where `content` has this text; or NULL. */
const void *wk_find_aligned(const char *content, size_t size, const char *text);
