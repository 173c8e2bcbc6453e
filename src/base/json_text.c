#include "base/json_text.h"

#include "base/utf8.h"

void output_json_string(struct output *out, const char *text)
{
    output_char(out, '"');
    for (const char *end = text + strlen(text); text < end;) {
        size_t size = utf8_printable_size(text, (size_t)(end - text));
        if (*text == '"' || *text == '\\')
            output_char(out, '\\');
        if (size)
            output_bytes(out, text, size);
        else
            output_printf(out, "\\u%04x", (uint8_t)*text);
        text += max_u64(size, 1);
    }
    output_char(out, '"');
}
