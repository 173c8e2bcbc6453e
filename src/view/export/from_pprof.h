/* Fills a stack set from a pprof file. */
#pragma once

#include "view/export/stacks.h"
#include "view/flame/import/text.h"

/* Reads the input to its end, into an empty set. It refuses a filter. Each sample type that has weight
 * becomes a measure, or only the one that the source names. cpu/nanoseconds is called cpu-clock. */
MUST_USE struct error *stacks_from_pprof(struct stack_set *set, struct decoder *input, const struct text_source *source,
                                         struct stack_detail detail);
