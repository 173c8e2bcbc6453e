/* The columns of one section of a report: which there are, how wide, and their text for an entry. */
#pragma once

#include "view/report/report.h"

/* The columns that are there only on request. */
struct column_choice {
    bool samples, period;
};

struct column {
    const char *heading;
    size_t width;
    const struct figure *figure; /* a number for each member; or NULL, and then it shows a sort key */
    size_t key;                  /* in the plan's order */
};

struct columns {
    const struct report *report;
    const struct report_section *section;
    VEC(struct column) list;
};

struct columns columns_lay_out(const struct report *report, const struct report_section *section,
                               struct column_choice choice);
void columns_free(struct columns *columns);

/* The one name that the filter allows under that sort key, or NULL. Such a key needs no column. */
const char *columns_sole_value(const struct report_plan *plan, size_t key);

/* Each appends one line, without its newline. An entry needs an output in memory. */
void columns_print_headings(const struct columns *columns, struct output *out);
void columns_print_rule(const struct columns *columns, struct output *out);
void columns_print_entry(const struct columns *columns, const struct entry *entry, struct output *out);
