/* Text that should be UTF-8, but may be any bytes. */
#pragma once

#include "base/macros.h"

/* The size of the printable character that starts there in its shortest encoding, or 0. `left` is at least 1. */
size_t utf8_printable_size(const char *text, size_t left);
