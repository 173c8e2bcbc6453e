/* Writing a number seven bits at a time, the lowest first, as cursor_uleb128 reads it. */
#pragma once

#include "base/output.h"

static inline void output_uleb128(struct output *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        output_char(out, (char)(value | 0x80));
    output_char(out, (char)value);
}
