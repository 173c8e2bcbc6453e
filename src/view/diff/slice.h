/* Cuts a recording into slices of time before its length is known. A slice is at most 1/64 of the time before it. */
#pragma once

#include "profile/profile.h"
#include "view/diff/portion.h"

enum {
    SLICE_BITS = 6,
    SLICE_COUNT = 64 << SLICE_BITS
};

/* The process in the upper half. The lower is below SLICE_COUNT, and never less for a later sample.
 * Any thread may ask while the profile is being read. */
static inline uint64_t slice_of_sample(const struct profile *profile, const struct sample *sample)
{
    const unsigned finest_shift = 17; /* about 0.1 ms */
    uint64_t first = profile_totals(profile)->first_sample_time;
    uint64_t ticks = (max_u64(sample->fields.time, first) - first) >> finest_shift;
    unsigned shift = 63 - SLICE_BITS - (unsigned)__builtin_clzll(ticks | 1 << SLICE_BITS);
    return (uint64_t)(uint32_t)sample->fields.pid << 32 | ((shift << SLICE_BITS) + (uint32_t)(ticks >> shift));
}

static inline struct portion portion_in_slice(uint64_t slice, uint32_t row, uint64_t weight, uint64_t samples)
{
    return (struct portion){row, (uint32_t)slice, weight, samples, (uint32_t)(slice >> 32)};
}

static inline uint64_t slice_of_portion(const struct portion *portion)
{
    return (uint64_t)portion->pid << 32 | portion->slice;
}
