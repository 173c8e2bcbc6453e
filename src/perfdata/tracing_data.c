#include "perfdata/tracing_data.h"

#include "base/text.h"

#define TRACING_MAGIC "\027\010Dtracing"
#define NAME_LABEL "name: "
#define ID_LABEL "\nID: "
#define LONGEST_START 512

/* A format starts "name: NAME\nID: NUMBER\n". */
static void read_format(struct tracing_data *data, const char *system, struct cursor *in)
{
    struct stored_format format = {.system = system, .text = cursor_slice(in, cursor_u64(in))};
    AUTO_FREE char *start = xstrndup((const char *)format.text.at, min_u64(cursor_left(&format.text), LONGEST_START));
    const char *id = strstr(start, ID_LABEL);
    if (!id || !text_starts_with(start, NAME_LABEL))
        return;
    format.id = strtoull(id + strlen(ID_LABEL), NULL, 10);
    format.name = cursor_over(format.text.at + strlen(NAME_LABEL), (size_t)(id - start) - strlen(NAME_LABEL));
    vec_push(&data->formats, format);
}

static void read_system(struct tracing_data *data, const char *system, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
        read_format(data, system, in);
}

static bool take_magic(struct cursor *in)
{
    const void *magic = cursor_bytes(in, strlen(TRACING_MAGIC));
    return magic && memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) == 0;
}

struct tracing_data tracing_data_parse(struct cursor section)
{
    struct cursor *in = &section;
    struct tracing_data data = {.printk_formats = cursor_over(NULL, 0)};
    if (!take_magic(in))
        return data;
    cursor_string(in); /* version */
    data.is_big_endian = cursor_u8(in);
    in->swapped = data.is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    data.long_size = cursor_u8(in);
    cursor_u32(in); /* size of a page */
    for (int description = 0; description < 2; description++) {
        cursor_string(in); /* "header_page", then "header_event" */
        cursor_bytes(in, cursor_u64(in));
    }
    read_system(&data, "ftrace", in);
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
        read_system(&data, cursor_string(in), in);
    cursor_bytes(in, cursor_u32(in)); /* kallsyms */
    data.printk_formats = cursor_slice(in, cursor_u32(in));
    return data;
}

void tracing_data_free(struct tracing_data *data)
{
    vec_free(&data->formats);
}

bool tracing_data_begins(struct cursor bytes)
{
    return take_magic(&bytes);
}
