/* Compressing bytes as gzip does. */
#pragma once

#include "base/output.h"

/* Appends one whole member, with no name and no time in it. */
void output_gzip(struct output *out, const void *bytes, size_t size);
