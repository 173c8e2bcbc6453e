/* The colours that make large percentages stand out. */
#pragma once

#include "base/output.h"

/* Starts the colour of that percentage in an output in memory, and tells whether it has one to end. */
bool color_begin(double percent, struct output *out);
void color_end(struct output *out);

/* Appends the prefix and a percentage with two decimals, padded on the left so that both take that width.
 * The output must be in memory. Returns the length without the colours. */
size_t color_print_percent(double percent, const char *prefix, int width, bool is_colored, struct output *out);

/* Copies text that may hold these colours. A terminal receives them, and no other control sequence. */
void color_deliver(const char *text, size_t size, struct output *out);
