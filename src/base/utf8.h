/* Text that should be UTF-8, but may be any bytes. */
#pragma once

#include "base/macros.h"

/* The size of the printable character that starts there in its shortest encoding, or 0. `left` is at least 1. */
size_t utf8_printable_size(const char *text, size_t left);

/* As text_disarm_lines, and also replaces the bytes outside any character that an 8-bit terminal takes for controls. */
void utf8_disarm_for_terminal(char *text, size_t size);

/* How many bytes at the end may be a character that is still to be completed. */
size_t utf8_unfinished_size(const char *text, size_t size);
