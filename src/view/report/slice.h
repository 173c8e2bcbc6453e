/* Paths that were collected under one plan, made fit for another without reading the recording again:
 * with other sort keys, in the other direction, or narrowed to a thread or a function. */
#pragma once

#include "view/report/paths.h"

/* A zeroed one hides nothing. What it hides still counts towards the totals. */
struct narrowing {
    const char *comm;
    const char *function; /* that the stack must hold, by name */
    bool has_tid;
    uint32_t tid;

    /* Of one row: the cells, by wanted key, that the captured values must lead to. Each may be NULL. */
    const struct cell *cells[MAX_SORT_KEYS];
    const struct site *site;
};

struct path_slice {
    struct path_set set; /* it borrows its sites */

    /* Private. */
    struct arena chains;
};

/* Makes a plan capture commands and threads, so that its paths serve more plans. It is then for collecting only. */
MUST_USE struct error *plan_capture_threads(struct report_plan *plan);

/* The same, with all else that seldom changes from one sample to the next, and with what path_set_refine needs. */
MUST_USE struct error *plan_capture_for_browsing(struct report_plan *plan);

/* Whether paths that were collected under one plan hold all that the other needs, once they are refined. */
bool plan_serves(const struct report_plan *collected, const struct report_plan *wanted);
bool plan_needs_refining(const struct report_plan *collected, const struct report_plan *wanted);

/* `collected` must serve `wanted`, and capture what the narrowing goes by. The paths must outlive the slice. */
struct path_slice path_slice_make(const struct path_set *paths, const struct report_plan *collected,
                                  const struct report_plan *wanted, const struct narrowing *narrowing);

/* The same, with sampled frames in place of paths. */
struct path_slice path_slice_frames(const struct path_set *paths, const struct report_plan *collected,
                                    const struct report_plan *wanted, const struct narrowing *narrowing);
void path_slice_free(struct path_slice *slice);
