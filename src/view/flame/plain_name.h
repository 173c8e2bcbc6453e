/* A function's name as a flame graph shows it. It works on demangled text, which is all that some sources have. */
#pragma once

#include "base/output.h"

/* Appends the name without return type, "[clone]" notes and symbol version, and with or without parameters. Template
 * arguments and "@plt" stay, and so does all of a name that does not look like C++. */
void plain_name_write(struct output *out, const char *name, bool with_parameters);
