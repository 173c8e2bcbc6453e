/* Writing a name into JSON. */
#pragma once

#include "base/output.h"

/* With its quotes. A byte that is no part of a printable character is escaped as the character of that number. */
void output_json_string(struct output *out, const char *text);
