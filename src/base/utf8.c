#include "base/utf8.h"

#include "base/text.h"

static bool is_printable(uint32_t code)
{
    return (code >= 0x20 && code < 0x7f) || (code >= 0xa0 && code < 0xd800) || (code >= 0xe000 && code < 0xfffe) ||
           (code >= 0x10000 && code < 0x110000);
}

size_t utf8_printable_size(const char *text, size_t left)
{
    static const uint32_t smallest_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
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

void utf8_disarm_for_terminal(char *text, size_t size)
{
    text_disarm_lines(text, size);
    for (size_t i = 0; i < size;) {
        if (((uint8_t)text[i] & 0xe0) == 0x80)
            text[i] = '?';
        i += max_u64(utf8_printable_size(text + i, size - i), 1);
    }
}

size_t utf8_unfinished_size(const char *text, size_t size)
{
    for (size_t tail = 1; tail <= min_u64(size, 3); tail++)
        if ((uint8_t)text[size - tail] >= 0xc0)
            return tail;
    return 0;
}
