#include "unit.h"

#include <math.h>

#include "base/hash.h"
#include "view/compare/print.h"

enum {
    TRIALS = 400,
    PAIRS = 30
};

static double uniform(uint64_t *seed)
{
    return ldexp((double)(hash_u64(hash_u64(++*seed)) >> 11), -53);
}

/* A machine that drifts, jitters by a tenth, slows the first run of a pair, and now and then stalls. */
static double noisy_cost(uint64_t *seed, size_t pair, bool is_first)
{
    double stall = uniform(seed) < 0.05 ? 1 + 9 * uniform(seed) : 1;
    return 1e6 * (1 + (double)pair / 10) * (0.9 + 0.2 * uniform(seed)) * (is_first ? 1.05 : 1) * stall;
}

static void simulate(struct comparison *comparison, uint64_t *seed, double true_ratio)
{
    vec_resize(&comparison->metrics, FIRST_COUNTER);
    for (size_t pair = 0; pair < PAIRS; pair++) {
        bool a_is_first = uniform(seed) < 0.5;
        vec_foreach (metric, &comparison->metrics) {
            vec_push(&metric->values[SIDE_A], noisy_cost(seed, pair, a_is_first));
            vec_push(&metric->values[SIDE_B], noisy_cost(seed, pair, !a_is_first) * true_ratio);
        }
    }
    comparison_judge(comparison);
}

TEST(an_unchanged_program_is_flagged_about_once_in_twenty)
{
    uint64_t seed = 0;
    unsigned flagged = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        CLEANUP(comparison_free) struct comparison comparison = {0};
        simulate(&comparison, &seed, 1);
        bool is_flagged = false;
        vec_foreach (metric, &comparison.metrics)
            is_flagged |= metric->change != CHANGE_NOT_SHOWN;
        flagged += is_flagged;
    }
    assert_in_range(flagged, TRIALS / 100, TRIALS * 8 / 100);
}

TEST(a_fifth_more_is_found_and_lies_in_the_interval)
{
    uint64_t seed = 0;
    unsigned found = 0, covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        CLEANUP(comparison_free) struct comparison comparison = {0};
        simulate(&comparison, &seed, 1.2);
        const struct metric *wall = &comparison.metrics.items[METRIC_WALL_TIME];
        found += wall->change == CHANGE_MORE;
        covered += wall->ratio.low <= 1.2 && 1.2 <= wall->ratio.high;
    }
    assert_in_range(found, TRIALS * 90 / 100, TRIALS);
    assert_in_range(covered, TRIALS * 96 / 100, TRIALS);
}

TEST(counts_that_are_always_zero_show_no_change)
{
    CLEANUP(comparison_free) struct comparison comparison = {0};
    vec_resize(&comparison.metrics, 1);
    struct metric *metric = comparison.metrics.items;
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vec_resize(&metric->values[side], PAIRS);
    comparison_judge(&comparison);
    assert_int_equal(metric->change, CHANGE_NOT_SHOWN);
    assert_true(metric->ratio.low == 1 && metric->ratio.high == 1);
}

/* Wilcoxon's table has 8 for ten values at 5%, so the ends are the ninth of the 55 averages from either side. */
TEST(the_interval_follows_the_table_of_signed_ranks)
{
    const double values[] = {2, 4, 8, 16, 32, 64, 128, 256, 512, 1024};
    struct interval interval = signed_rank_interval(values, ARRAY_SIZE(values), 0.05);
    assert_true(interval.low == (8 + 16) / 2.0 && interval.high == (4 + 1024) / 2.0);
}

/* Five coins fall alike once in sixteen times, and six once in 32. */
TEST(five_values_give_no_interval_and_six_give_their_range)
{
    const double values[] = {1, 2, 3, 4, 5, 6};
    assert_true(isinf(signed_rank_interval(values, 5, 0.05).high));
    struct interval interval = signed_rank_interval(values, 6, 0.05);
    assert_true(interval.low == 1 && interval.estimate == 3.5 && interval.high == 6);
    assert_int_equal(signed_rank_least_count(0.05), 6);
}

/* The averages of even values from 0 to 1 have a triangle for their distribution, and 1.96 deviations of the sum of
 * ranks are 1.96 / sqrt(3n) of them, where its density is 2. */
TEST(many_values_follow_the_normal_approximation)
{
    double values[1000];
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        values[i] = (double)i / 999;
    struct interval interval = signed_rank_interval(values, ARRAY_SIZE(values), 0.05);
    assert_true(fabs(interval.high - 0.5 - 1.96 / sqrt(3000) / 2) < 0.001);
}

static bool speaks_of_cpu_time(double wall_noise)
{
    CLEANUP(comparison_free) struct comparison comparison = {{"a", "b"}};
    vec_resize(&comparison.metrics, FIRST_COUNTER);
    vec_foreach (metric, &comparison.metrics) {
        metric->name = "row";
        for (size_t pair = 0; pair < PAIRS; pair++) {
            bool is_cpu = metric == &comparison.metrics.items[METRIC_CPU_TIME];
            vec_push(&metric->values[SIDE_A], 1e6);
            vec_push(&metric->values[SIDE_B], 1e6 * (is_cpu ? 1.2 : pow(wall_noise, pair % 2 ? 1 : -1)));
        }
    }
    comparison_judge(&comparison);
    CLEANUP(output_free) struct output out = {0};
    comparison_write_text(&comparison, &out);
    return strstr(output_string(&out), "By CPU time, which other load disturbs less, B is slower.");
}

TEST(cpu_time_decides_only_where_noise_could_hide_its_change_in_wall_time)
{
    assert_true(speaks_of_cpu_time(2));
    assert_false(speaks_of_cpu_time(1.01));
}

RUN_TESTS(cmocka_unit_test(cpu_time_decides_only_where_noise_could_hide_its_change_in_wall_time),
          cmocka_unit_test(an_unchanged_program_is_flagged_about_once_in_twenty),
          cmocka_unit_test(a_fifth_more_is_found_and_lies_in_the_interval),
          cmocka_unit_test(counts_that_are_always_zero_show_no_change),
          cmocka_unit_test(the_interval_follows_the_table_of_signed_ranks),
          cmocka_unit_test(five_values_give_no_interval_and_six_give_their_range),
          cmocka_unit_test(many_values_follow_the_normal_approximation))
