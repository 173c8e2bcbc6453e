/* Writes the text of a header, whose strings can then neither forge a line nor drive a terminal. */
#pragma once

#include "base/output.h"

/* A whole line, with its "# " and its newline. */
void header_line(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
