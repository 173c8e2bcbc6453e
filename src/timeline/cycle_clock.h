/* How the kernel's own clock for samples follows the processor's counter, such as the TSC: see perf_event_open(2). */
#pragma once

#include "base/cursor.h"
#include "perfdata/record.h"

struct cycle_clock {
    uint64_t shift, multiplier, zero; /* the multiplier is 0 where the recording does not say */
    uint64_t base, mask;              /* of a counter that has fewer than 64 bits; the mask is 0 otherwise */
};

/* From a TIME_CONV record. */
static inline struct cycle_clock cycle_clock_decode(const struct record *record)
{
    struct cursor in = cursor_over(record->bytes, record->size);
    cursor_bytes(&in, sizeof(struct perf_event_header));
    struct cycle_clock clock;
    clock.shift = cursor_u64(&in);
    clock.multiplier = cursor_u64(&in);
    clock.zero = cursor_u64(&in);
    if (in.failed || clock.shift >= 64)
        return (struct cycle_clock){0};
    clock.base = cursor_u64(&in);
    clock.mask = cursor_u64(&in);
    cursor_u8(&in); /* whether `zero` holds */
    if (!cursor_u8(&in))
        clock.mask = 0;
    return clock;
}

static inline uint64_t cycle_clock_time(const struct cycle_clock *clock, uint64_t count)
{
    if (clock->mask)
        count = clock->base + ((count - clock->base) & clock->mask);
    return clock->zero + (uint64_t)((unsigned __int128)count * clock->multiplier >> clock->shift);
}

static inline uint64_t cycle_clock_at(const struct cycle_clock *clock, uint64_t time)
{
    return (uint64_t)(((unsigned __int128)(time - clock->zero) << clock->shift) / clock->multiplier);
}
