#include "view/compare/comparison.h"

#include <math.h>

#include "base/statistics.h"

void comparison_free(struct comparison *comparison)
{
    vec_foreach (metric, &comparison->metrics)
        for (size_t side = 0; side < SIDE_COUNT; side++)
            vec_free(&metric->values[side]);
    vec_free(&comparison->metrics);
}

static double risk_of_one(const struct comparison *comparison)
{
    return COMPARISON_RISK / (double)comparison->metrics.count;
}

size_t comparison_least_pairs(const struct comparison *comparison)
{
    return signed_rank_least_count(risk_of_one(comparison));
}

/* A count of zero has no logarithm, and passes for a half. */
static double logarithm(double value)
{
    return log(fmax(value, 0.5));
}

static void judge_metric(struct metric *metric, size_t pairs, double risk)
{
    AUTO_FREE double *scratch = xcalloc(pairs, sizeof *scratch);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        memcpy(scratch, metric->values[side].items, pairs * sizeof *scratch);
        metric->medians[side] = median_of(scratch, pairs);
    }
    for (size_t i = 0; i < pairs; i++)
        scratch[i] = logarithm(metric->values[SIDE_B].items[i]) - logarithm(metric->values[SIDE_A].items[i]);
    struct interval shift = signed_rank_interval(scratch, pairs, risk);
    metric->ratio = (struct interval){exp(shift.low), exp(shift.estimate), exp(shift.high)};
    metric->change = shift.low > 0 ? CHANGE_MORE : shift.high < 0 ? CHANGE_LESS : CHANGE_NOT_SHOWN;
}

void comparison_judge(struct comparison *comparison)
{
    vec_foreach (metric, &comparison->metrics)
        if (!metric->gap)
            judge_metric(metric, comparison_pairs(comparison), risk_of_one(comparison));
}
