#include "binary/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/clock.h"
#include "base/disarmed.h"
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"

#define LIBRARY_NAME "libdebuginfod.so.1"
#define DEFAULT_PATIENCE_SECONDS "5"
#define DEFAULT_DOWNLOAD_SECONDS "120"

enum {
    GRACE_MS = 3000, /* lets the library's own limit strike first */
    FEWEST_BYTES = 4096,
    WASTE_ALLOWED = 3, /* times the patience, over all the requests that brought nothing */
};

struct library {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_executable) *find;
    __typeof__(debuginfod_set_progressfn) *set_progress;
    __typeof__(debuginfod_set_user_data) *set_context;
};

struct request {
    const struct debuginfod *servers;
    const char *stage;
    uint64_t started_ms;
    bool was_abandoned;
};

void debuginfod_enable(struct debuginfod *servers, const char *urls, const struct notifier *notifier)
{
    if (!urls || text_equals(urls, "off"))
        return;
    if (!text_equals(urls, DEBUGINFOD_SYSTEM))
        setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true);
    urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !urls[strspn(urls, " ")])
        return;

    /* The library's own defaults wait 90 seconds for a silent server, three times over. */
    setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, DEFAULT_PATIENCE_SECONDS, false);
    setenv("DEBUGINFOD_MAXTIME", DEFAULT_DOWNLOAD_SECONDS, false);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
    const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    uint64_t seconds;
    bool is_limited = timeout && text_to_u64(timeout, &seconds) && seconds && seconds < UINT32_MAX;
    servers->patience_ms = (is_limited ? seconds : UINT32_MAX) * 1000;
    servers->notifier = notifier;
    servers->is_on = true;
}

/* The library stays loaded, so only the first call is slow. */
static bool load_library(enum download_kind kind, struct library *library)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_GLOBAL);
    if (!handle)
        return false;
    *library = (struct library){
        .begin = dlsym(handle, "debuginfod_begin"),
        .end = dlsym(handle, "debuginfod_end"),
        .find = dlsym(handle, kind == DOWNLOAD_EXECUTABLE ? "debuginfod_find_executable" : "debuginfod_find_debuginfo"),
        .set_progress = dlsym(handle, "debuginfod_set_progressfn"),
        .set_context = dlsym(handle, "debuginfod_set_user_data"),
    };
    return library->begin && library->end && library->find && library->set_progress && library->set_context;
}

/* The library sets no limit on making a connection, so a host that drops packets is given up here. */
static int on_progress(debuginfod_client *client, long done, long total)
{
    __typeof__(debuginfod_get_user_data) *get_context = dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
    struct request *request = get_context(client);
    /* With no total, `done` may count the library's rounds of waiting rather than bytes. */
    bool is_waiting = total <= 0 && done < FEWEST_BYTES;
    notify_progress(request->servers->notifier, request->stage, is_waiting ? 0 : (uint64_t)done,
                    total > 0 ? (uint64_t)total : 0);
    request->was_abandoned =
        is_waiting && monotonic_ms() - request->started_ms > request->servers->patience_ms + GRACE_MS;
    return request->was_abandoned;
}

/* The servers without the USER:PASSWORD@ that a URL may have, for the caller to free. */
static char *printable_urls(void)
{
    AUTO_FREE char *urls = xstrdup(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "");
    CLEANUP(output_free) struct output out = {0};
    for (char *rest = urls, *url; (url = strtok_r(rest, " ", &rest));) {
        const char *slashes = strstr(url, "://"), *host = slashes ? slashes + strlen("://") : url;
        const char *secret_end = strrchr(host, '@');
        output_printf(&out, "%s%.*s%s", out.size ? " " : "", (int)(host - url), url,
                      secret_end ? secret_end + 1 : host);
    }
    return xstrdup(output_string(&out));
}

/* Old recordings pad an id of 8 or 16 bytes to twenty, and a server knows it only by its true length. */
static int unpadded_size(const struct build_id *id)
{
    static const uint8_t zeros[BUILD_ID_MAX];
    for (int size = 8; id->size == BUILD_ID_MAX && size < BUILD_ID_MAX; size *= 2)
        if (memcmp(id->bytes + size, zeros, BUILD_ID_MAX - (size_t)size) == 0)
            return size;
    return id->size;
}

static struct error *too_slow(void)
{
    AUTO_FREE char *urls = printable_urls();
    return error_new("%s is too slow; to wait longer, set DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME, in seconds", urls);
}

/* Leaves the path NULL if no server has the file, or it is larger than the user allows. */
static struct error *download(struct debuginfod *servers, enum download_kind kind, const struct build_id *id,
                              const char *name, char **path)
{
    struct library library;
    if (!load_library(kind, &library))
        return error_new("cannot load " LIBRARY_NAME
                         "; install libdebuginfod 0.179 or later (Debian's libdebuginfod1)");
    debuginfod_client *client = library.begin();
    if (!client)
        return error_new("%s cannot start", LIBRARY_NAME);
    AUTO_FREE char *stage = text_disarmed(
        xasprintf("downloading %s%s", kind == DOWNLOAD_DEBUG_FILE ? "the debug file of " : "", text_base_name(name)));
    struct request request = {.servers = servers, .stage = stage, .started_ms = monotonic_ms()};
    library.set_context(client, &request);
    library.set_progress(client, on_progress);
    AUTO_CLOSE int result = library.find(client, id->bytes, unpadded_size(id), path);
    library.end(client);

    if (result >= 0)
        return NULL;
    if (request.was_abandoned || result == -ETIME)
        return too_slow();
    if (result != -ENOENT && result != -EFBIG) {
        AUTO_FREE char *urls = printable_urls();
        return error_system(-result, "cannot download from %s", urls);
    }
    servers->wasted_ms += monotonic_ms() - request.started_ms;
    return servers->wasted_ms > WASTE_ALLOWED * servers->patience_ms ? too_slow() : NULL;
}

struct elf_file *debuginfod_fetch(struct debuginfod *servers, enum download_kind kind, const struct build_id *id,
                                  const char *name)
{
    if (!debuginfod_is_on(servers) || !id->size)
        return NULL;
    AUTO_FREE char *path = NULL;
    CLEANUP(error_freep) struct error *error = download(servers, kind, id, name, &path);
    if (error && atomic_exchange(&servers->is_on, false))
        notify_warning(servers->notifier, "going on without debuginfod: %s", error->message);
    if (!path)
        return NULL;

    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    if (file && build_id_equals(&file->build_id, id))
        return TAKE(file);
    notify_warning(servers->notifier, "not using what debuginfod sent for '%s': it has another build id", name);
    /* The library would otherwise answer with it for a week. */
    unlink(path);
    return NULL;
}
