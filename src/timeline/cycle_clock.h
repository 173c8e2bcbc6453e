/* How the kernel's own clock for samples follows the processor's counter, such as the TSC: see perf_event_open(2). */
#pragma once

#include "base/cursor.h"
#include "perfdata/record.h"

struct cycle_clock {
    uint64_t shift, multiplier, zero; /* the multiplier is 0 where the recording does not say */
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
    return in.failed || clock.shift >= 64 ? (struct cycle_clock){0} : clock;
}

static inline uint64_t cycle_clock_at(const struct cycle_clock *clock, uint64_t time)
{
    return (uint64_t)(((unsigned __int128)(time - clock->zero) << clock->shift) / clock->multiplier);
}
