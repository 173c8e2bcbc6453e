/* Numbers with a few decimals, as printf writes them and many times as fast. */
#pragma once

#include "base/output.h"

/* As "%*.*f", with a width that is not negative, and from 1 to 3 decimals. */
void decimal_write(struct output *out, double value, int width, int decimals);
