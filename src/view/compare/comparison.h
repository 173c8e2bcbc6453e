/* What pairs of runs of two commands say about the ratio of B to A. */
#pragma once

#include "base/signed_rank.h"
#include "base/vec.h"

/* That any interval of a comparison misses the truth. */
#define COMPARISON_RISK 0.05

enum side {
    SIDE_A,
    SIDE_B,
    SIDE_COUNT
};

/* The first metrics of every comparison. Counters follow. */
enum {
    METRIC_WALL_TIME,
    METRIC_CPU_TIME,
    METRIC_PEAK_MEMORY,
    FIRST_COUNTER
};

enum metric_unit {
    METRIC_NANOSECONDS,
    METRIC_BYTES,
    METRIC_COUNT
};

enum change {
    CHANGE_NOT_SHOWN,
    CHANGE_LESS,
    CHANGE_MORE
};

struct metric {
    const char *name;
    enum metric_unit unit;
    const char *gap;                /* why it could not be measured, or NULL */
    VEC(double) values[SIDE_COUNT]; /* one for each pair */

    /* Once judged, unless there is a gap. */
    double medians[SIDE_COUNT];
    struct interval ratio;
    enum change change;
};

struct comparison {
    const char *commands[SIDE_COUNT];
    VEC(struct metric) metrics;
};

/* Fit for CLEANUP(comparison_free). */
void comparison_free(struct comparison *comparison);

static inline size_t comparison_pairs(const struct comparison *comparison)
{
    return comparison->metrics.items[METRIC_WALL_TIME].values[SIDE_B].count;
}

/* With fewer, no interval has ends. */
size_t comparison_least_pairs(const struct comparison *comparison);

/* There is at least one pair. The intervals hold whatever the noise is, if chance chose the order in each pair. */
void comparison_judge(struct comparison *comparison);
