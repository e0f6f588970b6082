/* Settles at import which file a library is, so that nothing that happens before its first call
 * can change that. */
#include "base/path.h"
#include "os/os.h"
#include "search/search.h"

const char *wk_usable_loaded_copy(wk_arena *arena, const wk_table *table) {
    if (table->flags & WK_BUNDLED) return NULL;
    const char *path = wk_os_loaded_path(arena, wk_library_name(table));
    return path && !wk_is_stub(arena, path) ? path : NULL;
}

static const char *file_on_disk(wk_search *search, const void *proxy) {
    const wk_table *table = search->table;
    const char *name = wk_library_name(table);
    if (wk_is_shipped(table)) {
        const char *path = wk_join(search->arena, wk_shipped_folder(search), name);
        if (wk_os_is_file(path)) return path;
    }
    return wk_os_loaders_choice(search->arena, name, proxy, wk_run_path_folders(search),
                                table->flags & WK_RUN_PATH_FIRST);
}

wk_choice wk_choose(wk_search *search, const void *proxy) {
    wk_arena *arena = search->arena;
    const char *loaded = wk_usable_loaded_copy(arena, search->table);
    if (loaded) return (wk_choice){loaded};

    const char *path = file_on_disk(search, proxy);
    if (!path || wk_is_stub(arena, path)) return (wk_choice){NULL};
    /* After a change of the current folder, the opener's search would end elsewhere. */
    if (!wk_is_absolute(path)) return (wk_choice){wk_os_real_path(arena, path)};
    const char *opener = wk_at(search->table, search->table->opener);
    return (wk_choice){path, *opener ? wk_join(arena, search->proxy_folder, opener) : NULL};
}
