/* How long many things took, in constant memory. A zeroed one is empty. */
#pragma once

#include "base/macros.h"

enum {
    DURATION_FINE_BITS = 8, /* each doubling has 2 to this power of steps */
    DURATION_STEPS = (64 - DURATION_FINE_BITS + 1) << DURATION_FINE_BITS,
    DURATION_BANDS = 40
};

struct durations {
    uint64_t count, total_ns, least_ns, most_ns;
    uint64_t bands[DURATION_BANDS]; /* exact counts */
    uint64_t steps[DURATION_STEPS];
};

void durations_add(struct durations *durations, uint64_t ns);

/* The least duration that this fraction of all do not exceed, to within 0.2%. There must be some. */
uint64_t durations_quantile(const struct durations *durations, double fraction);

/* Bands start at 0, 1, 2, 5, 10, 20, 50 ns and so on. */
uint64_t duration_band_start(unsigned band);
