/* How a user may shorten the demangled name of a function. */
#pragma once

#include <stdbool.h>

/* Whether the full name is that one, but for what it leaves out of the return type, the template arguments, the ABI
 * tags and the parameters. */
bool is_spelled(const char *full, const char *name);
