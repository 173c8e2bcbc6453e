/* Runs two commands in turns, and gathers what each run cost. */
#pragma once

#include "capture/counting/counting.h"
#include "view/compare/comparison.h"

enum {
    MOST_RUNS = 2000
};

struct compare_plan {
    struct event_list events;
    uint64_t warmups;
    uint64_t runs;       /* of each command; 0 for as many as the time allows */
    uint64_t seconds;    /* that time; 0 for the default */
    const char *prepare; /* a command to run before each run, or NULL */
    bool quiet;
};

/* Adds the metrics to a comparison that has its commands. Their names live as long as the plan. */
MUST_USE struct error *compare_add_metrics(const struct compare_plan *plan, struct comparison *comparison);

/* Fills them. A command that fails is an error, with the end of its output as the hint. So is an interruption. */
MUST_USE struct error *compare_run(struct compare_plan *plan, struct comparison *comparison);
