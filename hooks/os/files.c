#include "os/files.h"

#include "os/os.h"

enum { PIECE = 1 << 16 };

const char *wk_read_file(wk_arena *arena, const char *path, size_t *size) {
    *size = 0;
    wk_file file = wk_os_open(path);
    if (file == -1) return "";
    size_t room = PIECE;
    for (char byte; wk_os_read(file, room, &byte, 1);) room += PIECE;
    char *content = wk_allocate(arena, room + 1);
    *size = wk_os_read(file, 0, content, room);
    wk_os_close(file);
    return content;
}

const void *wk_find_aligned(const char *content, size_t size, const char *text) {
    size_t length = wk_length(text);
    for (size_t start = 0; start + length <= size; start += 4) {
        size_t same = 0;
        while (same < length && content[start + same] == text[same]) same++;
        if (same == length) return content + start;
    }
    return NULL;
}
