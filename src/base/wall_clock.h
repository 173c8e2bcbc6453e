/* The time of day, which may jump. */
#pragma once

#include "base/clock.h"

/* Since 1970. */
static inline uint64_t wall_clock_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}
