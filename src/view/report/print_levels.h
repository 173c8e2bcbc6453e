/* The lines of a hierarchical report. Each function appends whole lines to an output in memory. */
#pragma once

#include "view/report/columns.h"

void levels_print_headings(const struct columns *columns, struct output *out);
void levels_print_entry(const struct columns *columns, const struct entry *entry, uint32_t level, struct output *out);

/* Stands for the entries of that level under one parent, none of which reaches the limit. */
void levels_print_omission(const struct columns *columns, uint32_t level, double percent_limit, struct output *out);
