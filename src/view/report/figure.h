/* The numbers that a report can show of an entry. */
#pragma once

#include <string.h>

#include "base/macros.h"

struct amount {
    uint64_t weight, samples;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

enum privilege {
    PRIVILEGE_KERNEL,
    PRIVILEGE_USER,
    PRIVILEGE_GUEST_KERNEL,
    PRIVILEGE_GUEST_USER,
    PRIVILEGE_COUNT,
};

/* What one event charged to one entry. */
struct charge {
    struct amount self;
    uint64_t with_children;
    uint64_t by_privilege[PRIVILEGE_COUNT]; /* of its own weight */
};

/* Adds samples that were taken in the entry's own code. */
void charge_add_own(struct charge *charge, struct amount amount, uint32_t cpumode);
void charge_add(struct charge *sum, const struct charge *more);

struct figure {
    const char *name; /* in --sort and --fields */
    const char *heading;
    size_t offset;   /* of its number in a struct charge */
    size_t width;    /* for one event */
    bool is_percent; /* of the event's total */
    bool is_error;   /* it shows the sampling error of that percentage */
};

enum figure_id {
    FIGURE_OVERHEAD,
    FIGURE_KERNEL,
    FIGURE_USER,
    FIGURE_GUEST_KERNEL,
    FIGURE_GUEST_USER,
    FIGURE_CHILDREN,
    FIGURE_SAMPLES,
    FIGURE_PERIOD,
    FIGURE_ERROR,
    FIGURE_CHILDREN_ERROR,
    FIGURE_COUNT,
};

extern const struct figure figures[FIGURE_COUNT];

static inline uint64_t figure_value(const struct figure *figure, const struct charge *charge)
{
    uint64_t number;
    memcpy(&number, (const char *)charge + figure->offset, sizeof number);
    return number;
}

/* Half the width of the 95% confidence interval of a figure's share of the total, in percentage points. */
double figure_error(const struct figure *figure, const struct charge *charge, struct amount total);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
