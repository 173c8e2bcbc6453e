/* Unless the user chooses, samples are stamped by CLOCK_MONOTONIC, and not by the kernel's own clock, so that they can
 * be compared with the times that programs write down, as in jitdump files. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A zeroed one is the default. */
struct sample_clock {
    bool is_chosen;
    clockid_t id;
    bool is_kernels_own; /* the only one to which the times of a hardware trace convert */
};

static inline clockid_t sample_clock_id(struct sample_clock clock)
{
    return clock.is_chosen ? clock.id : CLOCK_MONOTONIC;
}

/* By how many nanoseconds a time namespace shows that clock ahead of the records, which know no namespace. */
int64_t sample_clock_namespace_offset(struct sample_clock clock);

/* Every event that shares a ring must have the same clock. */
static inline void attr_use_sample_clock(struct perf_event_attr *attr, struct sample_clock clock)
{
    if (clock.is_kernels_own)
        return;
    attr->use_clockid = 1;
    attr->clockid = sample_clock_id(clock);
    if (attr->size < PERF_ATTR_SIZE_VER3)
        attr->size = PERF_ATTR_SIZE_VER3;
}
