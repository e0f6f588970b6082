/* Fills an importer's address table again. This runs in the proxy's DllMain: the loader has filled
 * the table by then, and the importer has not run any code yet. */
#include "base/path.h"
#include "os/os.h"
#include "os/windows/modules.h"

static void store(void **slot, void *address) {
    DWORD protection;
    if (!VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection)) return;
    *slot = address;
    VirtualProtect(slot, sizeof *slot, protection, &protection);
}

static void rebind(char *base, const char *proxy_name, wk_rebinder *real, void *context) {
    for (const IMAGE_IMPORT_DESCRIPTOR *import = wk_imports_of(base); import->Name; import++) {
        if (!wk_same_path(base + import->Name, proxy_name)) continue;
        for (void **slot = (void **)(base + import->FirstThunk); *slot; slot++)
            store(slot, real(*slot, NULL, context));
    }
}

void wk_os_rebind(const char *proxy_name, wk_rebinder *real, void *context) {
    wk_module_lists *lists = wk_modules();
    if (!lists) return;
    LIST_ENTRY *head = &lists->in_load_order;
    for (LIST_ENTRY *link = head->Flink; link != head; link = link->Flink) {
        wk_module_entry *module = CONTAINING_RECORD(link, wk_module_entry, in_load_order);
        if (module->base) rebind(module->base, proxy_name, real, context);
    }
}
