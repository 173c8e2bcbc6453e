/* A table of differences as the text of `sear diff`. */
#pragma once

#include "view/diff/table.h"
#include "view/report/columns.h"

struct diff_style {
    struct column_style columns;
    const char *const *paths; /* by recording */
    bool with_periods, with_formula;
    bool is_verbose, is_quiet;
};

void diff_print(const struct diff_table *table, const struct diff_style *style, struct output *out);
