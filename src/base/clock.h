/* Clocks in nanoseconds. The monotonic one is for intervals, and never runs backward. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    MILLISECOND = 1000000,
    SECOND = 1000 * MILLISECOND
};

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_of_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline uint64_t monotonic_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline uint64_t monotonic_ms(void)
{
    return monotonic_ns() / MILLISECOND;
}
