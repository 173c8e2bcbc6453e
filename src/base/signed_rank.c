#include "base/signed_rank.h"

#include <math.h>

#include "base/alloc.h"
#include "base/statistics.h"

enum {
    MOST_COUNTED_EXACTLY = 100
};

/* How many of the smallest sums of ranks, from zero up, have together no more than that probability, when each of the
 * ranks 1 to `count` is in the sum or not as a coin falls. */
static size_t sums_in_tail(size_t count, double probability)
{
    size_t largest = count * (count + 1) / 2;
    if (count > MOST_COUNTED_EXACTLY) {
        double deviation = sqrt((double)largest * (double)(2 * count + 1) / 12);
        return (size_t)fmax(0, (double)largest / 2 + normal_quantile(probability) * deviation + 0.5);
    }
    AUTO_FREE double *chances = xcalloc(largest + 1, sizeof *chances);
    chances[0] = ldexp(1, -(int)count);
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = largest; sum >= rank; sum--)
            chances[sum] += chances[sum - rank];
    size_t sums = 0;
    double tail = chances[0];
    while (tail <= probability)
        tail += chances[++sums];
    return sums;
}

struct interval signed_rank_interval(const double *values, size_t count, double risk)
{
    AUTO_FREE double *averages = xcalloc(count * (count + 1) / 2, sizeof *averages);
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = i; j < count; j++)
            averages[total++] = (values[i] + values[j]) / 2;
    double estimate = median_of(averages, total);
    size_t place = sums_in_tail(count, risk / 2);
    if (!place)
        return (struct interval){-INFINITY, estimate, INFINITY};
    return (struct interval){averages[place - 1], estimate, averages[total - place]};
}

size_t signed_rank_least_count(double risk)
{
    return (size_t)ceil(log2(2 / risk));
}
