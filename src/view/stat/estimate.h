/* From what counters read to what they would have counted, had they never had to share the hardware. */
#pragma once

#include "view/stat/stat.h"

struct estimate {
    double count;
    double wanted_ns;  /* how long the counter should have run */
    double running_ns; /* how long it did */
    double span_ns;    /* the time that the count stands for: the first if it is scaled, or else the second */
};

/* One estimate for each reading, for the caller to free. */
NEVER_NULL struct estimate *stat_estimate_all(const struct stat_setup *setup, const struct stat_reading *readings,
                                              size_t count);
