#include "view/diff/series.h"

#include <math.h>

/* Batches make a program's phases look like boundless noise. A phase is taken to vary by no more than this part of
 * itself plus that part of the recording, or else not even a wholly new one could be called a change. */
#define PHASE_SPREAD 0.25
#define BURST_SPREAD 0.01

/* A long phase outlasts most spells, so it varies by no more than this part of the recording. */
#define MOST_SPREAD 0.036

/* A recording shows only the spells that are shorter than itself. Those between recordings are this much stronger. */
#define UNSEEN_WANDER 3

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

/* How far the share in a batch is from that in the whole, in units that sum to an error of the share. */
static double residual(struct proportion side, size_t batch)
{
    double share = share_of(side);
    return ((1 - share) * side.part->batches[batch] - share * side.rest->batches[batch]) / whole_of(side);
}

static double batch_variance(struct proportion side)
{
    double sum = 0;
    for (size_t i = 0; i < side.batch_count; i++)
        sum += square(residual(side, i));
    return sum * (double)side.batch_count / (double)(side.batch_count - 1);
}

/* The variance of what lasts from one batch into the next, as a busy neighbour does. It does not average out, since
 * a whole run may fall into one spell. Twice what sampling alone would put into the estimate is taken off. */
static double wander(struct proportion side)
{
    double sum = 0, count = (double)side.batch_count;
    for (size_t i = 1; i < side.batch_count; i++)
        sum += residual(side, i - 1) * residual(side, i);
    return UNSEEN_WANDER * fmax(count * sum - 2 * sqrt(count) * sampling_variance(side, share_of(side)), 0);
}

/* A slow spell changes a share, but does not make code all but vanish for an eighth of the recording. */
static bool is_phase(struct proportion side)
{
    size_t absences = 0;
    for (size_t i = 0; i < side.batch_count; i++)
        absences += 10 * side.part->batches[i] * (double)side.batch_count < side.part->weight;
    return absences >= BATCH_COUNT / 8;
}

struct shift shift_between(struct proportion before, struct proportion after, struct drift drift)
{
    if (whole_of(before) < 1 || whole_of(after) < 1)
        return (struct shift){.sampling = INFINITY, .overall = INFINITY};
    double earlier = effective_samples(before), later = effective_samples(after);
    double first = share_of(before), second = share_of(after);
    double pooled = (earlier * first + later * second) / (earlier + later);
    struct shift shift = {second - first, 0.5 / earlier + 0.5 / later, .wander = fmax(wander(before), wander(after)),
                          .is_phase = is_phase(before) && is_phase(after)};
    double spread = PHASE_SPREAD * fmin(first * (1 - first), second * (1 - second)) + BURST_SPREAD;
    double ceiling = square(shift.is_phase ? fmin(spread, MOST_SPREAD) : spread);
    const struct proportion sides[] = {before, after};
    for (size_t i = 0; i < 2; i++) {
        double sampling = sampling_variance(sides[i], pooled);
        double between_runs = square(drift.of_itself * pooled * (1 - pooled)) + square(drift.of_whole);
        shift.sampling += sampling + between_runs;
        shift.overall += fmax(sampling, fmin(batch_variance(sides[i]) + shift.wander, ceiling)) + between_runs;
    }
    return shift;
}
