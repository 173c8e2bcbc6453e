#include "perfdata/python_mark.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "base/disarmed.h"
#include "base/text.h"
#include "perfdata/marks.h"

#define TAG "python"

/* Some versions of perf look for the trailer right after the name. There they find one of zeros, as large as any. */
enum {
    BLANK_TRAILER_SIZE = 48
};

/* The first two keep a name within the 255 bytes that perf has for it. */
enum {
    SHORT_FUNCTION_LIMIT = 160,
    SHORT_FILE_LIMIT = 80,
    FIELD_LIMIT = 4096
};

char *python_frame_name(const char *function, const char *path, uint32_t line)
{
    const char *file = text_base_name(path);
    return line ? xasprintf("%s (%s:%u)", function, file, line) : xasprintf("%s (%s)", function, file);
}

/* At most that many bytes, and no part of a UTF-8 character. */
static char *cut_to(const char *text, size_t limit)
{
    size_t size = strnlen(text, limit);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    return xasprintf("%.*s", (int)size, text);
}

void encode_python_mark(struct output *out, uint64_t address, const struct python_place *place,
                        const struct trailer *trailer)
{
    AUTO_FREE char *function = cut_to(place->function, SHORT_FUNCTION_LIMIT);
    AUTO_FREE char *file = cut_to(text_base_name(place->path), SHORT_FILE_LIMIT);
    AUTO_FREE char *name = text_disarmed(python_frame_name(function, file, place->line));
    CLEANUP(output_free) struct output tail = {0};
    output_repeat(&tail, 0, BLANK_TRAILER_SIZE);
    output_printf(&tail, TAG "%c%.*s%c%.*s%c%u%c%u%c0x%" PRIx64 "%c", 0, FIELD_LIMIT, place->function, 0, FIELD_LIMIT,
                  place->path, 0, place->first_line, 0, place->line, 0, place->digest, 0);
    struct ksymbol_record symbol = {address, MARK_SIZE, PERF_RECORD_KSYMBOL_TYPE_OOL, 0, name, tail.data, tail.size};
    encode_ksymbol(out, &symbol, trailer);
}

bool decode_python_mark(const struct ksymbol_record *symbol, struct python_place *out)
{
    struct cursor in = cursor_over(symbol->tail, symbol->tail_size);
    cursor_bytes(&in, BLANK_TRAILER_SIZE);
    if (!is_python_mark(symbol->address) || !text_equals(cursor_string(&in), TAG))
        return false;
    out->function = cursor_string(&in);
    out->path = cursor_string(&in);
    uint64_t first_line, line;
    if (!text_to_u64(cursor_string(&in), &first_line) || !text_to_u64(cursor_string(&in), &line) ||
        !text_to_u64(cursor_string(&in), &out->digest) || max_u64(first_line, line) > INT32_MAX)
        return false;
    out->first_line = (uint32_t)first_line;
    out->line = (uint32_t)line;
    return true;
}

uint64_t python_source_digest(const void *content, size_t size)
{
    return max_u64(XXH3_64bits(content, size), 1);
}
