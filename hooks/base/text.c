#include "base/text.h"

#include "base/memory.h"

enum { BLOCK_HEADER = 16 }; /* keeps the allocator's alignment */

void *wk_allocate(wk_arena *arena, size_t size) {
    wk_arena *block = wk_os_allocate(BLOCK_HEADER + size);
    if (arena) {
        block->next = arena->next;
        arena->next = block;
    }
    return (char *)block + BLOCK_HEADER;
}

void wk_release(wk_arena *arena) {
    while (arena->next) {
        wk_arena *block = arena->next;
        arena->next = block->next;
        wk_os_free(block);
    }
}

void *memcpy(void *to, const void *from, size_t size) {
    while (size--) ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size) {
    while (size--) ((char *)to)[size] = (char)byte;
    return to;
}

size_t wk_length(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

bool wk_equal(const char *left, const char *right) {
    while (*left && *left == *right) left++, right++;
    return *left == *right;
}

bool wk_holds(const char *text, char letter) {
    while (*text && *text != letter) text++;
    return *text;
}

char *wk_copy(wk_arena *arena, const char *text, size_t length) {
    return memcpy(wk_allocate(arena, length + 1), text, length);
}

char *wk_decimal(wk_arena *arena, unsigned value) {
    char *digit = (char *)wk_allocate(arena, 11) + 10;
    do *--digit = (char)('0' + value % 10);
    while (value /= 10);
    return digit;
}

char *wk_concat_parts(wk_arena *arena, const char *const *parts) {
    size_t total = 1;
    for (const char *const *part = parts; *part; part++) total += wk_length(*part);
    char *result = wk_allocate(arena, total), *end = result;
    for (const char *const *part = parts; *part; part++)
        for (const char *letter = *part; *letter;) *end++ = *letter++;
    return result;
}

size_t wk_list_size(const char *list) {
    size_t size = 1;
    WK_EACH(item, list) size += wk_length(item) + 1;
    return size;
}

char *wk_list_add(wk_arena *arena, const char *list, const char *item) {
    size_t size = wk_list_size(list), length = wk_length(item);
    char *longer = memcpy(wk_allocate(arena, size + length + 1), list, size);
    memcpy(longer + size - 1, item, length);
    return longer;
}

const char *wk_list_add_all(wk_arena *arena, const char *list, const char *items) {
    WK_EACH(item, items) list = wk_list_add(arena, list, item);
    return list;
}

char *wk_split(wk_arena *arena, const char *text, char separator) {
    char *list = wk_allocate(arena, wk_length(text) + 2), *end = list;
    for (; *text; text++) {
        if (*text != separator) *end++ = *text;
        else if (end > list && end[-1]) end++;
    }
    return list;
}
