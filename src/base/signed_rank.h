/* Where the middle of a symmetric distribution lies, judged by ranks, so that a few wild values hardly matter:
 * the Hodges-Lehmann estimate, and the interval of Wilcoxon's signed-rank test. */
#pragma once

#include <stddef.h>

struct interval {
    double low, estimate, high;
};

/* The interval misses the middle with at most that risk. With too few values for that, its ends are infinite.
 * There is at least one value. Time and memory grow with the square of their number. */
struct interval signed_rank_interval(const double *values, size_t count, double risk);

/* How many values give an interval with ends. */
size_t signed_rank_least_count(double risk);
