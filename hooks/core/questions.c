/* What the Python modules that wheelkit adds to a wheel may ask. They name a proxy by its path and
 * do not load it, since loading a proxy can load its library. */
#include "core/proxy.h"
#include "os/lock.h"

#ifdef _WIN32
#define EXPORT
#else
#define EXPORT __attribute__((visibility("default")))
#endif

enum question {
    STATUS,
    LOAD,
    PROBE,          /* whether a link would be satisfied, from any place that the hook knows */
    BIND,           /* a LOAD that is part of an import */
    PROBE_AS_BUILT, /* a PROBE of the loader's own places */
};
enum answer { NOT_LOADED, LOADED, MISSING };

static void give_text(const char *text, char *buffer, size_t room) {
    size_t length = text ? wk_length(text) : 0;
    if (length >= room) length = room - 1;
    memcpy(buffer, text, length);
    buffer[length] = 0;
}

/* The buffer gets the library's path, or the reason why it is missing. */
EXPORT int wheelkit_ask(const char *proxy_path, int question, char *buffer, size_t room) {
    wk_proxy *proxy = wk_proxy_at(proxy_path);
    if (!proxy) {
        give_text("a file that wheelkit added cannot be read. Reinstall the package.", buffer, room);
        return MISSING;
    }
    if (question == PROBE || question == PROBE_AS_BUILT) {
        wk_arena arena = {0};
        const char *reason = wk_reason_to_refuse(&arena, proxy, question == PROBE_AS_BUILT);
        give_text(reason, buffer, room);
        wk_release(&arena);
        return reason ? MISSING : NOT_LOADED;
    }
    if (question != STATUS) wk_ensure_loaded(proxy, question == LOAD ? "require()" : "import", true);

    wk_lock();
    bool is_loaded = proxy->library;
    const char *text = is_loaded ? proxy->path : proxy->failure.reason;
    wk_unlock();
    give_text(text, buffer, room);
    return is_loaded ? LOADED : text ? MISSING : NOT_LOADED;
}
