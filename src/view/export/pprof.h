/* Stacks as a profile in pprof's format. Its sample types are samples/count, where counts are known, and then one for
 * each measure, with CPU time as cpu/nanoseconds. Threads become the labels "thread", "pid" and "tid". */
#pragma once

#include "view/export/stacks.h"

/* Appends, not compressed, a whole profile of that run of the set's stacks, with only the frames and strings that
 * they use. Bytes of a name that are not printable UTF-8 become U+FFFD. Weights are whole numbers: decimals are cut. */
void pprof_write(const struct stack_set *set, size_t first, size_t count, struct output *out);
