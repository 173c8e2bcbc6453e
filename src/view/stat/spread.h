/* The mean of repeated measurements, and how far it can be trusted. A zeroed one holds none. */
#pragma once

#include <math.h>

struct spread {
    unsigned long count;
    double mean;
    double squares; /* the sum of the squared distances from the mean */
};

/* Welford's method, which keeps its precision where large counts differ little. */
static inline void spread_add(struct spread *spread, double value)
{
    double distance = value - spread->mean;
    spread->mean += distance / (double)++spread->count;
    spread->squares += distance * (value - spread->mean);
}

/* The standard error of the mean. */
static inline double spread_error(const struct spread *spread)
{
    double count = (double)spread->count;
    return spread->count > 1 ? sqrt(spread->squares / (count - 1) / count) : 0;
}

static inline double spread_percent(const struct spread *spread)
{
    return spread->mean ? 100 * spread_error(spread) / spread->mean : 0;
}
