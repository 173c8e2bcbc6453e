#include "unit.h"

#include "capture/sampling/budget.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

static const struct flow usual = {.frequency = 4000, .followers = 1, .stack_size = STACK_COPY_AMPLE};

TEST(the_wanted_ring_takes_the_flow_unreduced)
{
    struct flow given = budget_fit(&usual, budget_ring_size(&usual, 2));
    assert_int_equal(given.frequency, 4000);
    assert_int_equal(given.stack_size, STACK_COPY_AMPLE);
}

TEST(samples_without_stack_copies_fit_every_users_allowance)
{
    assert_int_equal(budget_ring_size(&(struct flow){.frequency = 4000, .followers = 1}, 64), 512 * KIB);
}

TEST(the_rings_of_a_large_machine_stay_within_a_quarter_gigabyte)
{
    assert_true(budget_ring_size(&usual, 192) * 192 <= 256 * MIB);
}

TEST(an_ample_copy_shrinks_before_the_frequency_does)
{
    struct flow given = budget_fit(&usual, 4 * MIB);
    assert_int_equal(given.frequency, 4000);
    assert_in_range(given.stack_size, 48 * KIB, STACK_COPY_AMPLE - 1);
}

TEST(a_default_frequency_gives_way_to_keep_stacks_whole)
{
    struct flow given = budget_fit(&usual, 2 * MIB);
    assert_int_equal(given.frequency, 2000);
    assert_true(given.stack_size >= STACK_COPY_ENOUGH);
}

TEST(a_chosen_frequency_is_kept_and_the_copy_shrinks)
{
    struct flow wanted = usual;
    wanted.frequency_is_chosen = true;
    struct flow given = budget_fit(&wanted, 512 * KIB);
    assert_int_equal(given.frequency, 4000);
    assert_int_equal(given.stack_size, 8 * KIB); /* as perf has it in such a ring */
}

TEST(one_page_still_holds_a_sample)
{
    assert_in_range(budget_fit(&usual, 4 * KIB).stack_size, 8, 2 * KIB);
}

TEST(only_a_high_rate_shortens_the_copy_and_never_one_that_the_user_chose)
{
    struct flow fast = usual;
    fast.frequency = 20000;
    assert_int_equal(budget_affordable_copy(&usual), STACK_COPY_AMPLE);
    assert_int_equal(budget_affordable_copy(&fast), STACK_COPY_ENOUGH);
    fast.stack_size_is_chosen = true;
    assert_int_equal(budget_affordable_copy(&fast), STACK_COPY_AMPLE);
}

RUN_TESTS(cmocka_unit_test(only_a_high_rate_shortens_the_copy_and_never_one_that_the_user_chose),
          cmocka_unit_test(the_wanted_ring_takes_the_flow_unreduced),
          cmocka_unit_test(samples_without_stack_copies_fit_every_users_allowance),
          cmocka_unit_test(the_rings_of_a_large_machine_stay_within_a_quarter_gigabyte),
          cmocka_unit_test(an_ample_copy_shrinks_before_the_frequency_does),
          cmocka_unit_test(a_default_frequency_gives_way_to_keep_stacks_whole),
          cmocka_unit_test(a_chosen_frequency_is_kept_and_the_copy_shrinks),
          cmocka_unit_test(one_page_still_holds_a_sample))
