#include "view/flame/xml.h"

#include "base/utf8.h"

static const char *entity_for(char character)
{
    switch (character) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    default:
        return NULL;
    }
}

static size_t count_plain(const char *bytes, size_t size)
{
    size_t count = 0;
    while (count < size && bytes[count] >= ' ' && bytes[count] <= '~' && !entity_for(bytes[count]))
        count++;
    return count;
}

void xml_write_text(struct output *out, const char *bytes, size_t size, size_t limit)
{
    for (const char *end = bytes + size; bytes < end && limit; limit--) {
        size_t plain = count_plain(bytes, min_u64((size_t)(end - bytes), limit) - 1);
        output_bytes(out, bytes, plain);
        bytes += plain;
        limit -= plain;
        size_t printable = utf8_printable_size(bytes, (size_t)(end - bytes));
        const char *next = bytes + max_u64(printable, 1);
        const char *replacement = limit == 1 && next < end ? "\u2026" : printable ? entity_for(*bytes) : "\ufffd";
        if (replacement)
            output_text(out, replacement);
        else
            output_bytes(out, bytes, printable);
        bytes = next;
    }
}
