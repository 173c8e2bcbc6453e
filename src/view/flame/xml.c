#include "view/flame/xml.h"

static bool is_printable(uint32_t code)
{
    return (code >= 0x20 && code < 0x7f) || (code >= 0xa0 && code < 0xd800) || (code >= 0xe000 && code < 0xfffe) ||
           (code >= 0x10000 && code < 0x110000);
}

/* The size of the printable character that starts there in its shortest encoding, or 0. */
static size_t printable_size(const uint8_t *bytes, size_t left)
{
    static const uint32_t smallest_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > left)
        return 0;
    uint32_t code = bytes[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= smallest_code[size] && is_printable(code) ? size : 0;
}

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

void xml_write_text(struct output *out, const char *bytes, size_t size, size_t limit)
{
    for (const char *end = bytes + size; bytes < end && limit; limit--) {
        size_t printable = printable_size((const uint8_t *)bytes, (size_t)(end - bytes));
        const char *next = bytes + max_u64(printable, 1);
        const char *replacement = limit == 1 && next < end ? "\u2026" : printable ? entity_for(*bytes) : "\ufffd";
        if (replacement)
            output_text(out, replacement);
        else
            output_bytes(out, bytes, printable);
        bytes = next;
    }
}
