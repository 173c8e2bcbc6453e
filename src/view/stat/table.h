/* Which rows a tally has, and in what order. */
#pragma once

#include "view/stat/row.h"

/* The end is that of an interval; the duration is the time that the counts cover. */
void stat_table_print(const struct stat_tally *tally, enum row_moment moment, uint64_t end_ns, double duration_ns,
                      struct output *out);
