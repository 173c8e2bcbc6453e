/* The time of day, which may jump. */
#pragma once

#include "base/clock.h"

/* Since 1970. */
static inline uint64_t wall_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timespec_ns(now);
}
