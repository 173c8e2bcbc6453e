/* Writing a name that came from a recording or from a profiled program. */
#pragma once

#include "base/output.h"
#include "base/text.h"

/* Disarms a fresh copy in place and passes it on: `text_disarmed(xstrdup(name))`. */
static inline char *text_disarmed(char *copy)
{
    text_disarm(copy);
    return copy;
}

/* As text_disarm leaves it. */
static inline void output_disarmed(struct output *out, const char *name)
{
    AUTO_FREE char *copy = text_disarmed(xstrdup(name));
    output_text(out, copy);
}

/* All of the result is disarmed, so the format has no newline or tab. */
void output_printf_disarmed(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
void output_vprintf_disarmed(struct output *out, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
