/* Names and paths as Windows spells them. The rest of the hook uses UTF-8. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/text.h"

WCHAR *wk_widen(wk_arena *arena, const char *text);
char *wk_narrow(wk_arena *arena, const WCHAR *wide);
WCHAR *wk_system_path(wk_arena *arena, const char *path);
char *wk_without_long_prefix(wk_arena *arena, char *path);
/* NULL unless the module is loaded already and has that export. */
void *wk_export_of(const WCHAR *module_name, const char *name);
