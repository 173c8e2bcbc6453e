/* Writing a name that came from a recording or from a profiled program. */
#pragma once

#include "base/output.h"
#include "base/text.h"

/* As text_disarm leaves it. */
static inline void output_disarmed(struct output *out, const char *name)
{
    AUTO_FREE char *copy = xstrdup(name);
    text_disarm(copy);
    output_text(out, copy);
}
