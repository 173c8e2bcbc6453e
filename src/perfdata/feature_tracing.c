#include "base/text.h"
#include "perfdata/describe.h"
#include "perfdata/feature_parsers.h"

#define TRACING_MAGIC "\027\010Dtracing"

/* A format starts "name: NAME\nID: NUMBER\n". */
static void read_format(struct recording *recording, const char *system, struct cursor *in)
{
    enum {
        LONGEST_START = 512
    };
    struct cursor format = cursor_slice(in, cursor_u64(in));
    AUTO_FREE char *text = xstrndup((const char *)format.at, min_u64(cursor_left(&format), LONGEST_START));
    char *id = strstr(text, "\nID: ");
    if (!id || !text_starts_with(text, "name: "))
        return;
    *id = 0;
    AUTO_FREE char *name = xasprintf("%s:%s", system, text + strlen("name: "));
    name_tracepoint(recording, strtoull(id + strlen("\nID: "), NULL, 10), name);
}

static void read_system(struct recording *recording, const char *system, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
        read_format(recording, system, in);
}

void read_tracing_data(struct recording *recording, struct cursor *in)
{
    /* simpleperf and hiperf keep other things here, which are no damage. */
    struct cursor data = *in;
    const void *magic = cursor_bytes(&data, strlen(TRACING_MAGIC));
    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
        return;
    cursor_string(&data); /* version */
    bool is_big_endian = cursor_u8(&data);
    data.swapped = is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    cursor_u8(&data);  /* size of a long */
    cursor_u32(&data); /* size of a page */
    for (int description = 0; description < 2; description++) {
        cursor_string(&data); /* "header_page", then "header_event" */
        cursor_bytes(&data, cursor_u64(&data));
    }
    read_system(recording, "ftrace", &data);
    for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
        read_system(recording, cursor_string(&data), &data);
}
