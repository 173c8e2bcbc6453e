/* Writes the text of a header, whose strings can then neither forge a line nor drive a terminal. */
#pragma once

#include "base/output.h"

/* Part of a line. */
void header_put(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* A whole line, with its "# " and its newline. */
void header_line(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
