#include "view/report/color.h"

#include "base/decimal.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[m"

#define RED_FROM 5.0
#define GREEN_ABOVE 0.5

bool color_begin(double percent, struct output *out)
{
    if (percent > GREEN_ABOVE)
        output_text(out, percent >= RED_FROM ? RED : GREEN);
    return percent > GREEN_ABOVE;
}

void color_end(struct output *out)
{
    output_text(out, PLAIN);
}

size_t color_print_percent(double percent, const char *prefix, int width, bool is_colored, struct output *out)
{
    is_colored = is_colored && color_begin(percent, out);
    size_t start = out->size;
    int digits = width - (int)strlen(prefix) - 1;
    output_text(out, prefix);
    decimal_write(out, percent, digits > 0 ? digits : 0, 2);
    output_char(out, '%');
    size_t length = out->size - start;
    if (is_colored)
        color_end(out);
    return length;
}

/* How many bytes it has taken. */
static size_t deliver_escape(const char *text, size_t size, struct output *out)
{
    static const char *const codes[] = {RED, GREEN, PLAIN};
    for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
        if (strlen(codes[i]) <= size && memcmp(text, codes[i], strlen(codes[i])) == 0) {
            output_terminal_code(out, codes[i]);
            return strlen(codes[i]);
        }
    }
    output_char(out, *text);
    return 1;
}

void color_deliver(const char *text, size_t size, struct output *out)
{
    for (const char *escape; out->terminal && size && (escape = memchr(text, '\033', size));) {
        size_t taken = (size_t)(escape - text);
        output_bytes(out, text, taken);
        taken += deliver_escape(escape, size - taken, out);
        text += taken;
        size -= taken;
    }
    output_bytes(out, text, size);
}
