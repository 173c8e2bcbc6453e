/* A report as the text of `report --stdio`. */
#pragma once

#include "view/report/columns.h"

struct print_options {
    struct column_style columns;
    double percent_limit; /* lighter entries are left out */
    bool is_quiet;        /* entries only, with no comment lines */
};

/* Renders on all cores, with the same result on any number of them. Stops early when `out` fails. */
void report_print(const struct report *report, const struct print_options *options, struct output *out);
