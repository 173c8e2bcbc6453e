/* Cuts a recording into slices of time before its length is known. A slice is at most 1/64 of the time before it. */
#pragma once

#include "profile/profile.h"

enum {
    SLICE_BITS = 6,
    SLICE_COUNT = 64 << SLICE_BITS
};

/* Below SLICE_COUNT, and never less for a later sample. Any thread may ask while the profile is being read. */
static inline uint32_t slice_of_sample(const struct profile *profile, const struct sample *sample)
{
    const unsigned finest_shift = 17; /* about 0.1 ms */
    uint64_t first = profile_totals(profile)->first_sample_time;
    uint64_t ticks = (max_u64(sample->fields.time, first) - first) >> finest_shift;
    unsigned shift = 63 - SLICE_BITS - (unsigned)__builtin_clzll(ticks | 1 << SLICE_BITS);
    return (shift << SLICE_BITS) + (uint32_t)(ticks >> shift);
}
