/* An LD_AUDIT library that hides files from glibc's loader, however it comes to try them: through
 * ld.so.cache, LD_LIBRARY_PATH, a run path or an absolute name. `check --run` sets
 *
 *   WHEELKIT_HIDE         globs of file names, each followed by a slash
 *   WHEELKIT_HIDE_EXCEPT  the folder, with a final slash, under which nothing is hidden
 *
 * It uses no libc: a second copy would take static TLS that the wheel may need. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define NOWHERE "/hidden-by-wheelkit"

enum { LONGEST_PATH = 4096 };

/* Copies, since programs that set their process title overwrite the environment. */
static char globs[16384], spared_folder[LONGEST_PATH];

static const char *after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static void copy(char *destination, size_t room, const char *text) {
    while (--room && *text) *destination++ = *text++;
    *destination = 0;
}

/* glibc passes these to every constructor. */
__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
    for (const char *value; *environment; environment++) {
        if ((value = after(*environment, "WHEELKIT_HIDE="))) copy(globs, sizeof globs, value);
        if ((value = after(*environment, "WHEELKIT_HIDE_EXCEPT=")))
            copy(spared_folder, sizeof spared_folder, value);
    }
}

/* The rest of the glob if its first element (a character, ? or [set]) matches, otherwise NULL. */
static const char *match_one(const char *glob, char character) {
    if (*glob != '[') return *glob == '?' || *glob == character ? glob + 1 : NULL;
    bool negated = glob[1] == '!', found = false;
    for (glob += 1 + negated; *glob && *glob != ']'; glob++) {
        char low = *glob;
        if (glob[1] == '-' && glob[2] && glob[2] != ']') glob += 2;
        found |= low <= character && character <= *glob;
    }
    return *glob && found != negated ? glob + 1 : NULL;
}

static bool matches(const char *glob, const char *name) {
    if (!*glob || *glob == '/') return !*name;
    if (*glob == '*') return matches(glob + 1, name) || (*name && matches(glob, name + 1));
    const char *rest = *name ? match_one(glob, *name) : NULL;
    return rest && matches(rest, name + 1);
}

static bool is_hidden(const char *path) {
    if (*path != '/' || after(path, spared_folder) || after(path, NOWHERE)) return false;
    const char *name = path;
    for (; *path; path++)
        if (*path == '/') name = path + 1;
    for (const char *glob = globs; *glob; glob++)
        if ((glob == globs || glob[-1] == '/') && matches(glob, name)) return true;
    return false;
}

EXPORT unsigned la_version(unsigned version) { return version; }

/* Returning NULL would leave a stale errno, on which the loader abandons the rest of a search
 * path. A path that does not exist fails as an absent file does. The loader's lock is held. */
EXPORT const char *la_objsearch(const char *path, uintptr_t *cookie, unsigned source) {
    static char nowhere[LONGEST_PATH];
    if (!is_hidden(path)) return path;
    copy(nowhere, sizeof nowhere, NOWHERE);
    copy(nowhere + sizeof NOWHERE - 1, sizeof nowhere - sizeof NOWHERE, path);
    return nowhere;
}
