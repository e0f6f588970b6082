#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "os.h"
#include "path.h"

enum { LONGEST_PATH = 32768 };

static WCHAR *widen(wk_arena *arena, const char *text) {
    int length = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    WCHAR *wide = wk_allocate(arena, (length + 1) * sizeof(WCHAR));
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, length);
    return wide;
}

static char *narrow(wk_arena *arena, const WCHAR *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = wk_allocate(arena, size + 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

static char *without_long_prefix(wk_arena *arena, char *path) {
    if (!wk_matches("//?/*", path) || path[2] != '?') return path;
    return wk_matches("UNC/*", path + 4) ? wk_concat(arena, "\\", path + 7) : path + 4;
}

char *wk_os_real_path(wk_arena *arena, const char *path) {
    WCHAR *wide = widen(arena, without_long_prefix(arena, wk_concat(arena, path)));
    DWORD length = GetFullPathNameW(wide, 0, NULL, NULL);
    WCHAR *full = wk_allocate(arena, (length + 1) * sizeof(WCHAR));
    return length && GetFullPathNameW(wide, length, full, NULL) ? narrow(arena, full) : NULL;
}

/* Past MAX_PATH a path needs the \\?\ prefix, unless the user has opted in to long paths. */
static WCHAR *system_path(wk_arena *arena, const char *path) {
    const char *full = wk_os_real_path(arena, path);
    if (!full || wk_length(full) < MAX_PATH - 12) return widen(arena, full ? full : path);
    if (full[0] == '\\') return widen(arena, wk_concat(arena, "\\\\?\\UNC", full + 1));
    return widen(arena, wk_concat(arena, "\\\\?\\", full));
}

void *wk_os_allocate(size_t size) { return HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size); }
void wk_os_free(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }
void wk_os_yield(void) { Sleep(1); }
unsigned wk_os_process_id(void) { return GetCurrentProcessId(); }
unsigned wk_os_last_error(void) { return GetLastError(); }
void wk_os_set_last_error(unsigned error) { SetLastError(error); }

void wk_os_abort(void) {
    for (;;) TerminateProcess(GetCurrentProcess(), 3); /* the status of the C runtime's abort */
}

void wk_os_print(const char *text) {
    HANDLE output = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode, written;
    if (!GetConsoleMode(output, &mode)) {
        WriteFile(output, text, (DWORD)wk_length(text), &written, NULL);
        return;
    }
    wk_arena arena = {0};
    WCHAR *wide = widen(&arena, text);
    WriteConsoleW(output, wide, lstrlenW(wide), &written, NULL);
    wk_release(&arena);
}

const char *wk_os_variable(wk_arena *arena, const char *name) {
    WCHAR *wide_name = widen(arena, name);
    DWORD length = GetEnvironmentVariableW(wide_name, NULL, 0);
    if (!length) return "";
    WCHAR *value = wk_allocate(arena, length * sizeof(WCHAR));
    GetEnvironmentVariableW(wide_name, value, length);
    return narrow(arena, value);
}

static void *export_of(const WCHAR *module_name, const char *name) {
    HMODULE module = GetModuleHandleW(module_name);
    return module ? (void *)GetProcAddress(module, name) : NULL;
}

typedef struct exit_callback {
    struct exit_callback *next;
    void (*run)(void *);
    void *argument;
} exit_callback;

static exit_callback *exit_callbacks;

static void run_exit_callbacks(void) {
    for (exit_callback *callback = exit_callbacks; callback; callback = callback->next)
        callback->run(callback->argument);
}

/* The C runtime runs the program's exit handlers before Windows detaches any DLL. */
void wk_os_at_exit(void (*run)(void *), void *argument) {
    exit_callback *callback = wk_allocate(NULL, sizeof *callback), *previous = NULL;
    callback->run = run;
    callback->argument = argument;
    do callback->next = previous;
    while (!__atomic_compare_exchange_n(&exit_callbacks, &previous, callback, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    int (*crt_atexit)(void (*)(void)) = export_of(L"ucrtbase.dll", "_crt_atexit");
    if (!previous && crt_atexit) crt_atexit(run_exit_callbacks);
}

bool wk_os_libraries_are_closing(bool exit_callback_ran) {
    static BOOLEAN(WINAPI * in_progress)(void);
    if (!in_progress) in_progress = export_of(L"ntdll.dll", "RtlDllShutdownInProgress");
    return in_progress && in_progress();
}

bool wk_os_is_file(const char *path) {
    wk_arena arena = {0};
    DWORD attributes = GetFileAttributesW(system_path(&arena, path));
    wk_release(&arena);
    return attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

const char *wk_os_matching_files(wk_arena *arena, const char *folder, const char *glob) {
    const char *names = "";
    WIN32_FIND_DATAW *entry = wk_allocate(arena, sizeof *entry);
    HANDLE listing = FindFirstFileW(system_path(arena, wk_join(arena, folder, "*")), entry);
    if (listing == INVALID_HANDLE_VALUE) return names;
    do {
        const char *name = narrow(arena, entry->cFileName);
        if (wk_matches(glob, name)) names = wk_list_add(arena, names, name);
    } while (FindNextFileW(listing, entry));
    FindClose(listing);
    return names;
}

wk_file wk_os_open(const char *path) {
    wk_arena arena = {0};
    HANDLE file = CreateFileW(system_path(&arena, path), GENERIC_READ,
                              FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
    wk_release(&arena);
    return (wk_file)file;
}

void wk_os_close(wk_file file) { CloseHandle((HANDLE)file); }

size_t wk_os_read(wk_file file, uint64_t offset, void *buffer, size_t size) {
    OVERLAPPED position = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD count;
    return ReadFile((HANDLE)file, buffer, (DWORD)size, &count, &position) ? count : 0;
}

char *wk_os_library_path(wk_arena *arena, void *library) {
    WCHAR *path = wk_allocate(arena, LONGEST_PATH * sizeof(WCHAR));
    if (!GetModuleFileNameW(library, path, LONGEST_PATH)) return NULL;
    return without_long_prefix(arena, narrow(arena, path));
}

char *wk_os_pin_library_at(wk_arena *arena, const void *address) {
    HMODULE module;
    DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    if (!GetModuleHandleExW(flags, address, &module)) return NULL;
    DisableThreadLibraryCalls(module);
    return wk_os_library_path(arena, module);
}

char *wk_os_loaded_path(wk_arena *arena, const char *name) {
    HMODULE module = GetModuleHandleW(widen(arena, name));
    return module ? wk_os_library_path(arena, module) : NULL;
}

static const char *describe_error(wk_arena *arena, DWORD code) {
    const char *meaning = "it cannot be loaded";
    if (code == ERROR_MOD_NOT_FOUND) meaning = "it or a DLL that it needs was not found";
    if (code == ERROR_PROC_NOT_FOUND) meaning = "a DLL that it needs lacks a function";
    if (code == ERROR_BAD_EXE_FORMAT) meaning = "it is damaged or for another architecture";
    if (code == ERROR_DLL_INIT_FAILED) meaning = "its initialisation failed";
    if (code == ERROR_ACCESS_DENIED) meaning = "access is denied";
    return wk_concat(arena, meaning, " (error ", wk_decimal(arena, code), ")");
}

static void *load(wk_arena *arena, const WCHAR *name, DWORD flags, const char **error) {
    DWORD old_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode); /* no dialog for a bad file */
    HMODULE module = LoadLibraryExW(name, NULL, flags);
    if (!module) *error = describe_error(arena, GetLastError());
    SetThreadErrorMode(old_mode, NULL);
    return module;
}

void *wk_os_load(wk_arena *arena, const char *path, const char **error) {
    DWORD flags = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    return load(arena, system_path(arena, path), flags, error);
}

/* Neither flag searches the current directory or PATH. */
void *wk_os_load_by_name(wk_arena *arena, const char *name, bool driver, const char **error) {
    DWORD flags = driver ? LOAD_LIBRARY_SEARCH_SYSTEM32 : LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    return load(arena, widen(arena, name), flags, error);
}

void wk_os_unload(void *library) { FreeLibrary(library); }

void *wk_os_symbol(void *library, const char *name, const char *version, unsigned ordinal,
                   const void *proxy) {
    return (void *)GetProcAddress(library, ordinal ? MAKEINTRESOURCEA(ordinal) : name);
}

/* Only ntdll can list them. Without these exports, the folders count only while they are added. */
const char *wk_os_added_folders(wk_arena *arena) {
    LONG(WINAPI * get_path)(const WCHAR *, ULONG, WCHAR **, WCHAR **) =
        export_of(L"ntdll.dll", "LdrGetDllPath");
    void(WINAPI * release_path)(WCHAR *) = export_of(L"ntdll.dll", "RtlReleasePath");
    WCHAR *path = NULL, *unused = NULL;
    if (!get_path || !release_path ||
        get_path(L"wheelkit", LOAD_LIBRARY_SEARCH_USER_DIRS, &path, &unused) < 0 || !path)
        return "";
    const char *folders = "";
    WK_EACH(folder, wk_split(arena, narrow(arena, path), ';'))
        if (wk_is_absolute(folder)) folders = wk_list_add(arena, folders, folder);
    release_path(path);
    return folders;
}

void wk_os_raise_delay_load_error(const char *library, const char *name, unsigned ordinal,
                                  bool library_loaded) {
    DWORD error = library_loaded ? ERROR_PROC_NOT_FOUND : ERROR_MOD_NOT_FOUND;
    struct { /* DelayLoadInfo in delayimp.h */
        DWORD size;
        const void *descriptor, *slot;
        const char *library;
        BOOL by_name;
        const char *name_or_ordinal;
        const void *module, *function;
        DWORD error;
    } info = {sizeof info, NULL,     NULL,
              library,     !ordinal, ordinal ? MAKEINTRESOURCEA(ordinal) : name,
              NULL,        NULL,     error};
    ULONG_PTR argument = (ULONG_PTR)&info;
    RaiseException(0xC06D0000 | error, 0, 1, &argument);
}

void *wk_os_python_symbol(const char *name) {
    static HMODULE python;
    wk_arena arena = {0};
    for (unsigned minor = 8; minor < 40 && !python; minor++) {
        WK_EACH(suffix, ".dll\0t.dll\0_d.dll\0t_d.dll\0") {
            const char *file = wk_concat(&arena, "python3", wk_decimal(&arena, minor), suffix);
            HMODULE module = GetModuleHandleW(widen(&arena, file));
            if (module) python = module;
        }
    }
    wk_release(&arena);
    return python ? (void *)GetProcAddress(python, name) : NULL;
}
