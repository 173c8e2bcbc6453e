/* The sums that paths are made from. */
#pragma once

#include "profile/aggregate.h"
#include "view/report/paths.h"

/* All of an observation but its frames. It seldom changes from one sample to the next, so it gets a number,
 * and the key that is hashed for every sample is one word: that number above the id of the leaf. */
struct situation {
    const struct space *space; /* of a sample with a stack */
    struct context context;
};

struct path_source {
    struct table table;
    struct intern_table situations;
    size_t context_size;
};

/* Fills a set that has nothing but its source, on all cores. */
void path_source_make_paths(struct path_set *set, struct profile *profile, const struct report_plan *plan);
