#include "base/disarmed.h"

void output_vprintf_disarmed(struct output *out, const char *format, va_list arguments)
{
    AUTO_FREE char *text = text_disarmed(xvasprintf(format, arguments));
    output_text(out, text);
}

void output_printf_disarmed(struct output *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    output_vprintf_disarmed(out, format, arguments);
    va_end(arguments);
}
