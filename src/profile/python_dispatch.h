/* Tells CPython's means of getting from one Python function to the next from its real work. */
#pragma once

#include "base/macros.h"

/* Whether the interpreter's function of that name only evaluates, passes on a call, or starts the program. */
bool is_python_dispatch(const char *symbol);
