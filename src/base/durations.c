#include "base/durations.h"

#include <math.h>

uint64_t duration_band_start(unsigned band)
{
    static const uint64_t leading_digits[] = {1, 2, 5};
    if (!band)
        return 0;
    uint64_t start = leading_digits[(band - 1) % ARRAY_SIZE(leading_digits)];
    for (size_t zeros = (band - 1) / ARRAY_SIZE(leading_digits); zeros; zeros--)
        start *= 10;
    return start;
}

static unsigned band_of(uint64_t ns)
{
    unsigned band = 0;
    while (band + 1 < DURATION_BANDS && duration_band_start(band + 1) <= ns)
        band++;
    return band;
}

static size_t step_of(uint64_t ns)
{
    unsigned shift = (unsigned)(63 - __builtin_clzll(ns | 1 << DURATION_FINE_BITS)) - DURATION_FINE_BITS;
    return ((size_t)shift << DURATION_FINE_BITS) + (ns >> shift);
}

static uint64_t middle_of(size_t step)
{
    size_t shift = max_u64(step >> DURATION_FINE_BITS, 1) - 1;
    return ((step - (shift << DURATION_FINE_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

void durations_add(struct durations *durations, uint64_t ns)
{
    durations->least_ns = durations->count++ ? min_u64(durations->least_ns, ns) : ns;
    durations->most_ns = max_u64(durations->most_ns, ns);
    durations->total_ns += ns;
    durations->bands[band_of(ns)]++;
    durations->steps[step_of(ns)]++;
}

uint64_t durations_quantile(const struct durations *durations, double fraction)
{
    uint64_t rank = max_u64((uint64_t)ceil(fraction * (double)durations->count), 1);
    size_t step = 0;
    for (uint64_t seen = durations->steps[0]; seen < rank && step + 1 < DURATION_STEPS;)
        seen += durations->steps[++step];
    return min_u64(max_u64(middle_of(step), durations->least_ns), durations->most_ns);
}
