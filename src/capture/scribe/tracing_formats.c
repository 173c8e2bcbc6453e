#include "capture/scribe/tracing_formats.h"

#include "base/file.h"
#include "base/text.h"
#include "events/tracepoints.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"

#define MAGIC_AND_VERSION "\027\010Dtracing0.6"
#define OWN_SYSTEM "ftrace" /* whose formats have a place of their own */
#define FILE_LIMIT (64 << 20)

typedef VEC(struct tracepoint) tracepoint_set;

static int compare_tracepoints(const void *a, const void *b)
{
    const struct tracepoint *first = a, *second = b;
    int order = strcmp(first->system, second->system);
    return order ? order : strcmp(first->name, second->name);
}

/* Ordered, and each once. */
static tracepoint_set list_tracepoints(const struct event_list *events)
{
    AUTO_VEC tracepoint_set all = {0};
    vec_foreach (event, &events->events)
        if (event->tracepoint_name)
            vec_push(&all, (struct tracepoint){event->tracepoint_system, event->tracepoint_name});
    vec_sort(&all, compare_tracepoints);
    tracepoint_set distinct = {0};
    vec_foreach (tracepoint, &all)
        if (!distinct.count || compare_tracepoints(tracepoint, vec_last(&distinct)) != 0)
            vec_push(&distinct, *tracepoint);
    return distinct;
}

/* The length modifier for the "NAME=" that ends at `end`, if that is a signed argument of a probe, narrower than int.
 */
static const char *narrow_modifier(const char *format, const char *end)
{
    const char *name = memrchr(format, ' ', (size_t)(end - format));
    if (!name)
        return "";
    AUTO_FREE char *as_byte = xasprintf("field:s8%.*s;", (int)(end - name), name);
    AUTO_FREE char *as_short = xasprintf("field:s16%.*s;", (int)(end - name), name);
    return strstr(format, as_byte) ? "hh" : strstr(format, as_short) ? "h" : "";
}

/* A probe's format has %d for every size, and libtraceevent would print a short of -3 as 65533. */
static char *with_signs_kept(const char *format)
{
    CLEANUP(output_free) struct output out = {0};
    const char *at = format;
    for (const char *next; strstr(format, " __probe_") && (next = strstr(at, "=%d")); at = next + strlen("=%"))
        output_printf(&out, "%.*s=%%%s", (int)(next - at), at, narrow_modifier(format, next));
    output_text(&out, at);
    return xstrdup(output_string(&out));
}

static struct error *put_event_file(struct output *out, const char *root, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/events/%s", root, name);
    AUTO_FREE char *content = NULL;
    TRY(file_read(path, FILE_LIMIT, &content, NULL));
    AUTO_FREE char *stored = with_signs_kept(content);
    encode_u64(out, strlen(stored));
    output_text(out, stored);
    return NULL;
}

static struct error *put_preamble(struct output *out, const char *root)
{
    static const char *const layouts[] = {"header_page", "header_event"};
    encode_string(out, MAGIC_AND_VERSION, 1);
    output_char(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    output_char(out, sizeof(long));
    encode_u32(out, (uint32_t)getpagesize());
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        encode_string(out, layouts[i], 1);
        TRY(put_event_file(out, root, layouts[i]));
    }
    return NULL;
}

static struct error *put_system(struct output *out, const char *root, const tracepoint_set *all, const char *system)
{
    uint32_t count = 0;
    vec_foreach (tracepoint, all)
        count += text_equals(tracepoint->system, system);
    encode_u32(out, count);
    vec_foreach (tracepoint, all) {
        if (!text_equals(tracepoint->system, system))
            continue;
        AUTO_FREE char *name = xasprintf("%s/%s/format", system, tracepoint->name);
        TRY(put_event_file(out, root, name));
    }
    return NULL;
}

static struct error *put_formats(struct output *out, const char *root, const tracepoint_set *all)
{
    TRY(put_system(out, root, all, OWN_SYSTEM));
    AUTO_VEC VEC(const char *) systems = {0};
    vec_foreach (tracepoint, all)
        if (!text_equals(tracepoint->system, OWN_SYSTEM) &&
            (!systems.count || !text_equals(tracepoint->system, *vec_last(&systems))))
            vec_push(&systems, tracepoint->system);
    encode_u32(out, (uint32_t)systems.count);
    vec_foreach (system, &systems) {
        encode_string(out, *system, 1);
        TRY(put_system(out, root, all, *system));
    }
    return NULL;
}

/* The constant texts that some tracepoints point at. Without them, those print as addresses. */
static void put_kernel_strings(struct output *out, const char *root)
{
    AUTO_FREE char *path = xasprintf("%s/printk_formats", root);
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    CLEANUP(error_freep) struct error *error = file_read(path, FILE_LIMIT, &content, &size);
    encode_u32(out, error ? 0 : (uint32_t)size);
    if (!error)
        output_bytes(out, content, size);
}

struct error *tracing_formats_store(struct recording *recording, const struct event_list *events)
{
    AUTO_VEC tracepoint_set tracepoints = list_tracepoints(events);
    if (!tracepoints.count)
        return NULL;
    AUTO_FREE char *root = NULL;
    TRY(tracefs_find(&root));
    CLEANUP(output_free) struct output out = {0};
    TRY(put_preamble(&out, root));
    TRY(put_formats(&out, root, &tracepoints));
    encode_u32(&out, 0); /* kallsyms, which readers take from elsewhere */
    put_kernel_strings(&out, root);
    encode_u64(&out, 0); /* names of tasks, which the records give */
    recording->features->sections[FEATURE_TRACING_DATA] =
        (struct feature_section){arena_copy(&recording->arena, out.data, out.size), out.size};
    features_set(recording->features, FEATURE_TRACING_DATA);
    return NULL;
}
