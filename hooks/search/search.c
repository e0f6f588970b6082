#include "search/search.h"

#include "base/path.h"
#include "os/os.h"

static void note(wk_search *search, const char *place, const char *outcome) {
    search->tried =
        wk_concat(search->arena, search->tried, "    ", place, *outcome ? ": " : "", outcome, "\n");
}

static bool accept(wk_search *search, void *library, const char *path) {
    search->library = library;
    search->path = path;
    return true;
}

static bool try_loaders_choice(wk_search *search) {
    wk_arena *arena = search->arena;
    const char *path = search->choice.path, *error = "";
    if (!path) return false;
    void *library = NULL;
    if (!search->probing) {
        /* The opener links by name, which a copy that has been loaded since would answer. */
        bool has_rival = wk_os_loaded_path(arena, wk_library_name(search->table));
        wk_os_allow_signals(search->signals);
        library = wk_os_load_as_linked(arena, path, has_rival ? NULL : search->choice.opener);
        wk_os_defer_signals(&(wk_signals){0});
    }
    /* The import would have failed here. The hook knows more places for what the file links. */
    if (!library) library = wk_load_with_dependencies(search, path, &error);
    note(search, path, error);
    return library && accept(search, library, path);
}

static bool try_loaded_copy(wk_search *search) {
    const char *error, *path = wk_usable_loaded_copy(search->arena, search->table);
    /* Loading it again waits for another thread that is still initialising it. */
    void *library = path ? wk_open(search, path, false, &error) : NULL;
    if (library) note(search, path, "already loaded");
    return library && accept(search, library, path);
}

/* `seen` lists the files already tried, since the places overlap. */
static bool try_folders(wk_search *search, const char **seen, const char *folders) {
    wk_arena *arena = search->arena;
    WK_EACH(folder, folders) {
        const char *path = wk_join(arena, folder, wk_library_name(search->table));
        bool repeated = false;
        WK_EACH(earlier, *seen) repeated |= wk_same_path(earlier, path);
        if (repeated) continue;
        *seen = wk_list_add(arena, *seen, path);
        if (!wk_os_is_file(path)) {
            note(search, folder, "");
        } else if (wk_is_stub(arena, path)) {
            note(search, path, "skipped, a link-time stub");
        } else {
            const char *error = "";
            void *library = wk_load_with_dependencies(search, path, &error);
            note(search, path, error);
            if (library) return accept(search, library, path);
        }
    }
    return false;
}

static bool try_system_loader(wk_search *search) {
    /* A probe has had the loader's answer already, as its choice. */
    if (search->probing) return false;
    wk_arena *arena = search->arena;
    const char *error = "", *name = wk_library_name(search->table);
    void *library = wk_open(search, name, search->table->flags & WK_DRIVER, &error);
    const char *path = library ? wk_os_library_path(arena, library) : NULL;
    if (path && wk_is_stub(arena, path)) {
        wk_os_unload(library);
        library = NULL;
        error = wk_concat(arena, "it finds the link-time stub ", path);
    }
    note(search, "the system loader", error);
    return library && accept(search, library, path ? path : name);
}

static const char *family_folders(wk_search *search, const char *pip_folders) {
    if (!search->family_folder) return "";
    return wk_installation_folders(search, search->family_folder, pip_folders);
}

static bool find(wk_search *search) {
    const wk_table *table = search->table;
    wk_arena *arena = search->arena;
    const char *seen = "", *pip_folders = wk_at(table, table->pip_folders);

    if (try_loaders_choice(search)) return true;
    if (search->choice.path) {
        /* The wheel was built for its own copy, and another would hide why that one fails. A probe
         * leaves it to a load to say whether this copy is usable. */
        if (wk_is_shipped(table) || search->probing) return false;
        seen = wk_list_add(arena, seen, search->choice.path);
    }
    if (try_loaded_copy(search)) return true;
    if (table->flags & WK_DRIVER) return try_system_loader(search);
    if (wk_is_shipped(table) &&
        try_folders(search, &seen, wk_list_add(arena, "", wk_shipped_folder(search))))
        return true;
    if (try_folders(search, &seen,
                    wk_folders_from_variable(search, "WHEELKIT_LIBRARY_PATH", true)) ||
        try_folders(search, &seen, wk_run_path_folders(search)) ||
        try_folders(search, &seen, search->added_folders))
        return true;
    if (search->only_as_built) return try_system_loader(search);
    return try_folders(search, &seen, family_folders(search, pip_folders)) ||
           try_folders(search, &seen, wk_pip_folders(search, pip_folders)) ||
           try_folders(search, &seen, wk_conda_folders(search)) || try_system_loader(search) ||
           try_folders(search, &seen, wk_last_folders(search));
}

void wk_find_library(wk_search *search) {
    const wk_table *table = search->table;
    if (!find(search) || search->probing) return;
    /* What the loader linked at import opens its parts as it always did. */
    bool is_as_built = table->flags & WK_AT_IMPORT && search->path == search->choice.path;
    bool is_for_every_call = !*wk_at(table, table->companion_callers);
    if (is_for_every_call && !is_as_built) wk_load_companions(search);
}
