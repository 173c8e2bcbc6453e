#include "capture/probes/call_timer.h"

#include "unit.h"

enum {
    ENTRY,
    RETURN,
    FRAME = 0x7000
};

static void hit(struct call_timer *timer, struct probe_hit hit)
{
    struct probe_listener listener = call_timer_listener(timer);
    listener.hit(listener.context, &hit);
}

TEST(no_pair_spans_a_loss)
{
    AUTO_FREE struct call_times *times = xcalloc(1, sizeof *times);
    struct call_timer timer = {times, 1};
    hit(&timer, (struct probe_hit){ENTRY, 1, .time = 10, FRAME});
    call_timer_listener(&timer).lost(&timer);
    hit(&timer, (struct probe_hit){RETURN, 1, .time = 900, FRAME + 8});
    hit(&timer, (struct probe_hit){ENTRY, 1, .time = 1000, FRAME});
    hit(&timer, (struct probe_hit){RETURN, 1, .time = 2000, FRAME + 8, .is_near_loss = true});
    call_timer_finish(&timer);
    assert_int_equal(times->durations.count, 0);
    assert_int_equal(times->near_loss, 2);
    assert_int_equal(times->stray_returns, 1);
}

TEST(outer_return_does_not_end_a_call_that_was_jumped_out_of)
{
    AUTO_FREE struct call_times *times = xcalloc(1, sizeof *times);
    struct call_timer timer = {times, 1};
    hit(&timer, (struct probe_hit){ENTRY, 1, .time = 10, FRAME});
    hit(&timer, (struct probe_hit){ENTRY, 1, .time = 20, FRAME - 64});
    hit(&timer, (struct probe_hit){ENTRY, 2, .time = 30, FRAME});
    hit(&timer, (struct probe_hit){RETURN, 1, .cpu = 1, .time = 110, FRAME + 8});
    call_timer_finish(&timer);
    assert_int_equal(times->durations.total_ns, 100);
    assert_int_equal(times->unreturned, 1);
    assert_int_equal(times->in_flight, 1);
}

TEST(quantiles_are_within_a_fifth_of_a_percent)
{
    AUTO_FREE struct durations *durations = xcalloc(1, sizeof *durations);
    for (uint64_t i = 1; i < 1000; i++)
        durations_add(durations, i * 1000);
    durations_add(durations, UINT64_MAX);
    assert_in_range(durations_quantile(durations, 0.5), 499000, 501000);
    assert_in_range(durations_quantile(durations, 0.99), 988020, 991980);
}

RUN_TESTS(cmocka_unit_test(no_pair_spans_a_loss),
          cmocka_unit_test(outer_return_does_not_end_a_call_that_was_jumped_out_of),
          cmocka_unit_test(quantiles_are_within_a_fifth_of_a_percent))
