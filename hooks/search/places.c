#include "base/path.h"
#include "os/os.h"
#include "search/search.h"
#include "search/sys_path.h"

#if !defined(_WIN32)
#define CONDA_FOLDERS "lib\0"
#define HOME_FOLDERS "lib64\0lib\0extras/CUPTI/lib64\0"
#elif defined(__aarch64__)
#define CONDA_FOLDERS "Library/bin/arm64\0Library/bin\0bin\0"
#define HOME_FOLDERS "bin/arm64\0bin\0lib\0extras/CUPTI/lib64\0"
#else
#define CONDA_FOLDERS "Library/bin/x64\0Library/bin\0bin\0"
#define HOME_FOLDERS "bin/x64\0bin\0lib\0extras/CUPTI/lib64\0"
#endif

#ifdef _WIN32
#define PREFIX_FROM_SITE "../.."
#else
#define PREFIX_FROM_SITE "../../.."
#endif

/* The first part of `relative` may be a glob, as for ROCm's folder of each GPU family. */
static const char *add_matches(wk_arena *arena, const char *folders, const char *root,
                               const char *relative) {
    const char *top = wk_split(arena, relative, '/'), *rest = relative + wk_length(top);
    if (!wk_holds(top, '*')) return wk_list_add(arena, folders, wk_join(arena, root, relative));
    WK_EACH(name, wk_os_matching_files(arena, root, top))
        folders = wk_list_add(arena, folders, wk_join(arena, root, wk_concat(arena, name, rest)));
    return folders;
}

/* A relative root is skipped, since it would make the current directory a place to search. */
static const char *add_under(wk_arena *arena, const char *folders, const char *root,
                             const char *relative_folders) {
    if (!wk_is_absolute(root)) return folders;
    WK_EACH(relative, relative_folders) folders = add_matches(arena, folders, root, relative);
    return folders;
}

const char *wk_folders_from_variable(wk_search *search, const char *name, bool allow_relative) {
    wk_arena *arena = search->arena;
    const char *folders = "";
    WK_EACH(entry, wk_split(arena, wk_os_variable(arena, name), WK_PATH_LIST_SEPARATOR)) {
        const char *folder = entry;
#ifdef _WIN32
        if (wk_matches("\"*\"", entry)) folder = wk_copy(arena, entry + 1, wk_length(entry) - 2);
#endif
        if (!wk_is_absolute(folder))
            folder = allow_relative ? wk_os_real_path(arena, folder) : NULL;
        if (folder) folders = wk_list_add(arena, folders, folder);
    }
    return folders;
}

const char *wk_run_path_folders(wk_search *search) {
    const char *run_path = wk_at(search->table, search->table->run_path);
    return add_under(search->arena, "", search->proxy_folder, run_path);
}

const char *wk_pip_folders(wk_search *search, const char *relative_folders) {
    wk_arena *arena = search->arena;
    const char *own_site =
        wk_join(arena, search->proxy_folder, wk_at(search->table, search->table->site));
    const char *sites = wk_sys_path(arena);
    if (!sites) sites = wk_folders_from_variable(search, "PYTHONPATH", false);
    const char *folders = "";
    WK_EACH(site, wk_list_add(arena, sites, own_site)) {
        /* Most entries are the standard library; leaving them out keeps messages readable. */
        if (wk_is_absolute(site) && !wk_same_path(site, own_site) &&
            (wk_matches("*.zip", site) || wk_os_is_file(wk_join(arena, site, "os.py")) ||
             wk_matches_any("lib-dynload\0DLLs\0", wk_base_name(site))))
            continue;
        folders = add_under(arena, folders, site, relative_folders);
    }
    return folders;
}

const char *wk_conda_folders(wk_search *search) {
    wk_arena *arena = search->arena;
    const char *folders = add_under(arena, "", wk_os_variable(arena, "CONDA_PREFIX"), CONDA_FOLDERS);
    if (!wk_matches("oneapi*", wk_at(search->table, search->table->family))) return folders;
    /* Intel's wheels install into the environment as conda's packages do. */
    const char *site = wk_join(arena, search->proxy_folder, wk_at(search->table, search->table->site));
    return add_under(arena, folders, wk_join(arena, site, PREFIX_FROM_SITE), CONDA_FOLDERS);
}

const char *wk_last_folders(wk_search *search) {
    const char *folders = "";
#ifdef _WIN32
    folders = wk_folders_from_variable(search, "PATH", false);
#endif
    WK_EACH(home, wk_at(search->table, search->table->homes)) {
        const char *root = wk_os_variable(search->arena, home);
        folders = add_under(search->arena, folders, root, HOME_FOLDERS);
    }
    return folders;
}

const char *wk_installation_folders(wk_search *search, const char *folder,
                                    const char *relative_folders) {
    const char *folders = wk_list_add(search->arena, "", folder);
    WK_EACH(ending, wk_at(search->table, search->table->other_folders)) {
        const char *site = wk_without_ending(search->arena, folder, ending);
        if (site) return add_under(search->arena, folders, site, relative_folders);
    }
    return folders;
}

/* The CUDA toolkit keeps link-time stand-ins for the driver and its libraries in stubs/. */
bool wk_is_stub_folder(wk_arena *arena, const char *folder) {
    const char *real = wk_os_real_path(arena, folder);
    return wk_matches_any("*/stubs\0*/stubs/\0", real ? real : folder);
}

bool wk_is_stub(wk_arena *arena, const char *path) {
    const char *real = wk_os_real_path(arena, path);
    return wk_is_stub_folder(arena, wk_parent(arena, real ? real : path));
}

const char *wk_shipped_folder(wk_search *search) {
    const char *way = wk_at(search->table, search->table->shipped_in);
    return wk_join(search->arena, search->proxy_folder, way);
}
