#include "base/statistics.h"

#include "unit.h"

TEST(quantiles_match_the_printed_tables)
{
    assert_float_equal(normal_quantile(0.975), 1.959964, 1e-5);
    assert_float_equal(normal_quantile(0.0005), -3.290527, 1e-5);
    assert_float_equal(student_quantile(0.975, 1), 12.7062, 1e-4);
    assert_float_equal(student_quantile(0.995, 5), 4.0321, 1e-4);
    assert_float_equal(student_quantile(0.9995, 30), 3.6460, 1e-4);
    assert_float_equal(student_quantile(0.1, 120), -1.2886, 1e-4);
}

TEST(intervals_share_the_risk)
{
    assert_float_equal(simultaneous_probability(0.05, 1), 0.975, 1e-6);
    assert_float_equal(simultaneous_probability(0.05, 50), 0.9995, 1e-6);
}

TEST(median_of_an_even_count_lies_between_the_middle_two)
{
    assert_float_equal(median_of((double[]){9, 1, 4}, 3), 4, 1e-6);
    assert_float_equal(median_of((double[]){9, 1, 4, 2}, 4), 3, 1e-6);
}

RUN_TESTS(cmocka_unit_test(quantiles_match_the_printed_tables), cmocka_unit_test(intervals_share_the_risk),
          cmocka_unit_test(median_of_an_even_count_lies_between_the_middle_two))
