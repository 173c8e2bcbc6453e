/* Stacks in the Firefox Profiler's processed format, which unlike its Gecko format has weights. The version is 48,
 * and the profiler brings older versions up to date as it loads them. */
#pragma once

#include "view/export/stacks.h"

/* The set has at most one measure. */
void firefox_write(const struct stack_set *set, const char *title, struct output *out);
