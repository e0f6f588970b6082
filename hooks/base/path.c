#include "base/path.h"

#ifdef _WIN32
#define SEPARATOR "\\"
static char fold(char letter) {
    if (letter == '\\') return '/';
    return letter >= 'A' && letter <= 'Z' ? (char)(letter + 32) : letter;
}
bool wk_is_absolute(const char *path) {
    if (fold(path[0]) == '/') return fold(path[1]) == '/';
    return path[0] && path[1] == ':' && fold(path[2]) == '/';
}
#else
#define SEPARATOR "/"
static char fold(char letter) { return letter; }
bool wk_is_absolute(const char *path) { return path[0] == '/'; }
#endif

bool wk_same_path(const char *left, const char *right) {
    while (*left && fold(*left) == fold(*right)) left++, right++;
    return !*left && !*right;
}

bool wk_matches(const char *glob, const char *name) {
    const char *after_star = NULL, *star_start = NULL;
    while (*name) {
        if (*glob == '*') after_star = ++glob, star_start = name;
        else if (*glob == '?' || fold(*glob) == fold(*name)) glob++, name++;
        else if (after_star) glob = after_star, name = ++star_start;
        else return false;
    }
    while (*glob == '*') glob++;
    return !*glob;
}

bool wk_matches_any(const char *globs, const char *name) {
    WK_EACH(glob, globs)
        if (wk_matches(glob, name)) return true;
    return false;
}

const char *wk_base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (fold(*path) == '/') name = path + 1;
    return name;
}

char *wk_parent(wk_arena *arena, const char *path) {
    size_t length = (size_t)(wk_base_name(path) - path);
    return wk_copy(arena, path, length > 1 ? length - 1 : length);
}

const char *wk_join(wk_arena *arena, const char *folder, const char *relative) {
    if (wk_is_absolute(relative)) return relative;
    while (wk_matches("../*", relative) || wk_equal(relative, "..")) {
        folder = wk_parent(arena, folder);
        relative += relative[2] ? 3 : 2;
    }
    if (!*relative || wk_equal(relative, ".")) return folder;
    char *path = wk_concat(arena, folder, *wk_base_name(folder) ? SEPARATOR : "", relative);
    for (char *letter = path; *letter; letter++)
        if (*letter == '/') *letter = SEPARATOR[0];
    return path;
}

char *wk_without_ending(wk_arena *arena, const char *path, const char *ending) {
    char *rest = wk_parent(arena, path);
    for (const char *letter = ending; *letter; letter++)
        if (*letter == '/') rest = wk_parent(arena, rest);
    return *rest && wk_matches(wk_concat(arena, "/", ending), path + wk_length(rest)) ? rest : NULL;
}
