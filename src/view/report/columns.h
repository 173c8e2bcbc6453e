/* The columns of one section of a report: how wide they are, and their text for an entry. */
#pragma once

#include "view/report/report.h"

enum {
    LEVEL_INDENT = 3 /* in a hierarchy */
};

struct column_style {
    const char *separator;                         /* between columns, or NULL for a gap */
    uint16_t widths[MAX_SORT_KEYS + FIGURE_COUNT]; /* by shown field; 0 for the width that it needs */
    bool is_colored;
};

/* Sets the widths from a list such as "8,0,20". */
MUST_USE struct error *column_style_parse_widths(struct column_style *style, const char *text);

struct column {
    struct field field;
    const char *heading;
    size_t width;
    size_t figure_width; /* of each of its numbers */
    bool is_right_aligned;
    bool is_padded; /* in an entry's line */
};

struct columns {
    const struct report *report;
    const struct report_section *section;
    const struct column_style *style;
    VEC(struct column) list;
};

struct columns columns_lay_out(const struct report *report, const struct report_section *section,
                               const struct column_style *style);
void columns_free(struct columns *columns);

/* The one name that the filter allows under that sort key, or NULL. A flat report has no column for such a key. */
const char *columns_sole_value(const struct report_plan *plan, size_t key);

static inline const char *columns_gap(const struct columns *columns)
{
    return columns->style->separator ? columns->style->separator : "  ";
}

/* These append to an output in memory. */
void column_print_heading(const struct column *column, struct output *out);
void column_print_cell(const struct columns *columns, const struct column *column, const struct entry *entry,
                       struct output *out);

/* Whole lines of a flat report. The headings come with the rule under them. */
void columns_print_headings(const struct columns *columns, struct output *out);
void columns_print_entry(const struct columns *columns, const struct entry *entry, struct output *out);
