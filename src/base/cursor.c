#include "base/cursor.h"

#include <inttypes.h>

/* Gives the number of bits read in `width`. */
static uint64_t read_leb128(struct cursor *in, unsigned *width)
{
    uint64_t value = 0;
    uint8_t byte;
    *width = 0;
    do {
        byte = cursor_u8(in);
        if (*width < 64) {
            value |= (uint64_t)(byte & 0x7f) << *width;
            *width += 7;
        }
    } while (byte & 0x80);
    return value;
}

uint64_t cursor_uleb128(struct cursor *in)
{
    unsigned width;
    return read_leb128(in, &width);
}

int64_t cursor_sleb128(struct cursor *in)
{
    unsigned width;
    uint64_t value = read_leb128(in, &width);
    if (width < 64 && value >> (width - 1))
        value |= UINT64_MAX << width;
    return (int64_t)value;
}

const char *cursor_string(struct cursor *in)
{
    const uint8_t *zero = memchr(in->at, 0, cursor_left(in));
    if (!zero) {
        cursor_fail(in);
        return "";
    }
    const char *text = (const char *)in->at;
    in->at = zero + 1;
    return text;
}

void cursor_seek(struct cursor *in, uint64_t offset)
{
    if (in->failed || offset > (size_t)(in->end - in->start))
        cursor_fail(in);
    else
        in->at = in->start + offset;
}

struct cursor cursor_slice(struct cursor *in, uint64_t size)
{
    uint64_t origin = in->origin + cursor_offset(in);
    const void *bytes = cursor_bytes(in, size);
    struct cursor slice = cursor_over(bytes, bytes ? size : 0);
    slice.origin = origin;
    slice.swapped = in->swapped;
    if (in->failed)
        cursor_fail(&slice);
    return slice;
}

struct error *cursor_error(const struct cursor *in, const char *what)
{
    if (LIKELY(!in->failed))
        return NULL;
    return error_new("%s is cut short or malformed at offset %#" PRIx64, what,
                     in->origin + (uint64_t)(in->failed_at - in->start));
}
