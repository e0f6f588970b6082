/* Strings without a C library. All text is UTF-8, or the file system's bytes on Linux. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Memory for one task, released together. Zero-initialise it. */
typedef struct wk_arena {
    struct wk_arena *next;
} wk_arena;

void *wk_allocate(wk_arena *arena, size_t size); /* zeroed; a NULL arena is never released */
void wk_release(wk_arena *arena);

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

size_t wk_length(const char *text);
bool wk_equal(const char *left, const char *right);
bool wk_holds(const char *text, char letter);
char *wk_copy(wk_arena *arena, const char *text, size_t length);
char *wk_decimal(wk_arena *arena, unsigned value);
char *wk_concat_parts(wk_arena *arena, const char *const *parts);
#define wk_concat(arena, ...) wk_concat_parts(arena, (const char *const[]){__VA_ARGS__, NULL})

/* A list is a run of texts that an empty one ends. */
#define WK_EACH(item, list) for (const char *item = (list); *item; item += wk_length(item) + 1)
size_t wk_list_size(const char *list); /* in bytes, with the end */
char *wk_list_add(wk_arena *arena, const char *list, const char *item);
const char *wk_list_add_all(wk_arena *arena, const char *list, const char *items);
char *wk_split(wk_arena *arena, const char *text, char separator);
