#include "view/header_line.h"

#include "base/disarmed.h"

void header_line(struct output *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    output_text(out, "# ");
    output_vprintf_disarmed(out, format, arguments);
    output_char(out, '\n');
    va_end(arguments);
}
