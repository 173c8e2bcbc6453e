/* Samples are stamped by CLOCK_MONOTONIC, and not by the kernel's own choice, so that they can be compared with the
 * times that programs write down, as in jitdump files. */
#pragma once

#include <linux/perf_event.h>
#include <time.h>

/* Every event that shares a ring must have the same clock. */
static inline void attr_use_sample_clock(struct perf_event_attr *attr)
{
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    if (attr->size < PERF_ATTR_SIZE_VER3)
        attr->size = PERF_ATTR_SIZE_VER3;
}
