/* File names by the platform's rules: on Windows, case is ignored and both slashes separate. */
#pragma once
#include "base/text.h"

bool wk_is_absolute(const char *path);
bool wk_same_path(const char *left, const char *right);
bool wk_matches(const char *glob, const char *name); /* `*` and `?` */
bool wk_matches_any(const char *globs, const char *name);
const char *wk_base_name(const char *path);
char *wk_parent(wk_arena *arena, const char *path);
/* `relative` may start with "../"; an absolute one is returned as it is. */
const char *wk_join(wk_arena *arena, const char *folder, const char *relative);
/* What is left of `path` without the trailing folders that the glob `ending` matches, or NULL. */
char *wk_without_ending(wk_arena *arena, const char *path, const char *ending);
