/* The order of a report's entries. */
#pragma once

#include "view/report/report.h"

struct ranking {
    const struct report_plan *plan;
    const struct field_list *fields;
    size_t member_count, first_member;
    uint32_t level;
};

/* The plan's ranking. Of its keys only those of that level count, which is 0 in a flat report. */
struct ranking ranking_of(const struct report_plan *plan, const struct report_section *section, uint32_t level);

/* Negative if `a` comes first. No two entries of one level are equal. */
int rank_compare(const struct ranking *ranking, const struct entry *a, const struct entry *b);

/* An entry with a lower number comes first. Only between equal numbers is there a need to compare. */
uint64_t rank_roughly(const struct ranking *ranking, const struct entry *entry);

/* Sorts the entries of a level, and all below them. */
void rank_entries(const struct report *report, const struct report_section *section, uint32_t level,
                  struct entry **entries, size_t count);
