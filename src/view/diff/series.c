#include "view/diff/series.h"

#include <math.h>

/* Batches make a program's phases look like boundless noise. A phase is taken to vary by no more than this part of
 * itself plus that part of the recording, or else not even a wholly new one could be called a change. */
#define PHASE_SPREAD 0.15
#define BURST_SPREAD 0.01

void series_add(struct series *sum, const struct series *more, int sign)
{
    sum->weight += sign * more->weight;
    sum->samples += sign * more->samples;
    sum->squares = fmax(sum->squares + sign * more->squares, 0);
    for (size_t i = 0; i < BATCH_COUNT; i++)
        sum->batches[i] += (float)sign * more->batches[i];
}

static double square(double value)
{
    return value * value;
}

static double whole_of(struct proportion proportion)
{
    return proportion.part->weight + proportion.rest->weight;
}

static double share_of(struct proportion proportion)
{
    return proportion.part->weight / whole_of(proportion);
}

/* As many samples of equal weight would tell as much (Kish). */
static double effective_samples(struct proportion proportion)
{
    return square(whole_of(proportion)) / (proportion.part->squares + proportion.rest->squares);
}

/* A side's own samples say too little where it has few, and the pooled share too little where they are heavy. */
static double sampling_variance(struct proportion side, double pooled)
{
    double share = share_of(side);
    double own = square(1 - share) * side.part->squares + square(share) * side.rest->squares;
    return fmax(own / square(whole_of(side)), pooled * (1 - pooled) / effective_samples(side));
}

static double batch_variance(struct proportion side)
{
    double share = share_of(side), sum = 0;
    for (size_t i = 0; i < BATCH_COUNT; i++)
        sum += square((1 - share) * side.part->batches[i] - share * side.rest->batches[i]);
    double variance = sum * BATCH_COUNT / (BATCH_COUNT - 1) / square(whole_of(side));
    return fmin(variance, square(PHASE_SPREAD * share * (1 - share) + BURST_SPREAD));
}

struct shift shift_between(struct proportion before, struct proportion after, double drift)
{
    if (whole_of(before) < 1 || whole_of(after) < 1)
        return (struct shift){.sampling = INFINITY, .overall = INFINITY};
    double earlier = effective_samples(before), later = effective_samples(after);
    double pooled = (earlier * share_of(before) + later * share_of(after)) / (earlier + later);
    struct shift shift = {share_of(after) - share_of(before), 0.5 / earlier + 0.5 / later};
    const struct proportion sides[] = {before, after};
    for (size_t i = 0; i < 2; i++) {
        double sampling = sampling_variance(sides[i], pooled);
        shift.sampling += sampling;
        shift.overall += fmax(sampling, batch_variance(sides[i])) + square(drift * pooled * (1 - pooled));
    }
    return shift;
}
