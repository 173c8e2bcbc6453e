/* The figures that follow from a count and its companions: rates, instructions per cycle, miss ratios. */
#pragma once

#include "view/stat/tally.h"

enum {
    DERIVED_CONCERNS = 3
};

enum derived_form {
    DERIVED_RATE,
    DERIVED_RATIO,
    DERIVED_PERCENT
};

struct derived {
    bool is_known; /* if not, the value is 0 */
    double value;
    enum derived_form form;
    const char *unit;
    unsigned concern; /* of a percentage: from 0, for none, to DERIVED_CONCERNS */
};

/* Instructions have a second figure when stalls are counted. */
struct derived_pair {
    struct derived first, second;
};

/* For a series that was counted, from the cells of one place. Companions have its PMU, modifiers and cgroup. */
struct derived_pair stat_derive(const struct series_list *list, const struct stat_cell *cells, size_t index,
                                double elapsed_ns);
