/* At exit, Windows detaches DLLs by walking backwards through the list of the order in which they
 * started. A proxy starts before its importers, so a library that is moved in front of its proxy
 * is detached after them, as if they had linked it. */
#include "os/os.h"
#include "os/windows/modules.h"

typedef struct {
    LIST_ENTRY *head, *proxy;
} start_order;

/* The DLL's entry, if it comes after `start` in the list. */
static LIST_ENTRY *find_after(const start_order *order, LIST_ENTRY *start, const void *base) {
    for (LIST_ENTRY *link = start->Flink; link != order->head; link = link->Flink)
        if (CONTAINING_RECORD(link, wk_module_entry, in_start_order)->base == base) return link;
    return NULL;
}

/* Moves a DLL that started after the proxy, and in front of it all that it links in turn. */
static void move_before(const start_order *order, LIST_ENTRY *user, const char *base) {
    LIST_ENTRY *link = base ? find_after(order, order->proxy, base) : NULL;
    if (!link) return;
    link->Blink->Flink = link->Flink;
    link->Flink->Blink = link->Blink;
    *link = (LIST_ENTRY){.Flink = user, .Blink = user->Blink};
    user->Blink->Flink = link;
    user->Blink = link;
    for (const IMAGE_IMPORT_DESCRIPTOR *import = wk_imports_of(base); import->Name; import++)
        move_before(order, link, (const char *)GetModuleHandleA(base + import->Name));
}

void wk_os_close_after_importers(const void *proxy, const char *library_path) {
    LONG(WINAPI * lock)(ULONG, ULONG *, void **) = wk_export_of(L"ntdll.dll", "LdrLockLoaderLock");
    LONG(WINAPI * unlock)(ULONG, void *) = wk_export_of(L"ntdll.dll", "LdrUnlockLoaderLock");
    wk_module_lists *lists = wk_modules();
    if (!lock || !unlock || !lists) return;

    wk_arena arena = {0};
    HMODULE library = GetModuleHandleW(wk_system_path(&arena, library_path)), proxy_module = NULL;
    wk_release(&arena);
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, proxy, &proxy_module);

    void *cookie;
    if (lock(0, NULL, &cookie) < 0) return;
    start_order order = {&lists->in_start_order};
    order.proxy = find_after(&order, order.head, proxy_module);
    if (order.proxy) move_before(&order, order.proxy, (const char *)library);
    unlock(0, cookie);
}
