/* Stacks in speedscope's own JSON format: a sampled profile for each thread, in time order. */
#pragma once

#include "view/export/stacks.h"

/* The set has at most one measure. */
void speedscope_write(const struct stack_set *set, const char *title, struct output *out);
