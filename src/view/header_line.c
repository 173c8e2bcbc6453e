#include "view/header_line.h"

#include "base/text.h"

PRINTF_LIKE(2, 0) static void put_disarmed(struct output *out, const char *format, va_list arguments)
{
    AUTO_FREE char *text = xvasprintf(format, arguments);
    text_disarm(text);
    output_text(out, text);
}

void header_put(struct output *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_disarmed(out, format, arguments);
    va_end(arguments);
}

void header_line(struct output *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    output_text(out, "# ");
    put_disarmed(out, format, arguments);
    output_char(out, '\n');
    va_end(arguments);
}
