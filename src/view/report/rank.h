/* The order of a report's entries. */
#pragma once

#include "view/report/report.h"

/* Sorts by the plan's ranking. Of its keys only those of that level count, which is 0 in a flat report. */
void rank_entries(const struct report_plan *plan, const struct report_section *section, uint32_t level,
                  struct entry **entries, size_t count);
