#include "unit.h"

#include <errno.h>

#include "capture/fallback.h"

struct attempt {
    struct event_list list;
    struct event event;
    struct fallbacks taken;
};

static void begin(struct attempt *attempt, const char *text)
{
    *attempt = (struct attempt){0};
    assert_succeeds(event_list_parse(&attempt->list, text));
    attempt->event.attr = attempt->list.events.items[0].attr;
}

static bool refuse(struct attempt *attempt, int number)
{
    return fall_back(&attempt->taken, &attempt->list, &attempt->event, number);
}

TEST(cycles_without_privilege_or_counters_become_the_clock_in_user_space)
{
    struct attempt attempt;
    begin(&attempt, "cycles");
    assert_true(refuse(&attempt, EACCES));
    assert_true(refuse(&attempt, ENOENT));
    assert_string_equal(attempt.event.name, "cpu-clock:u");
    assert_int_equal(attempt.event.attr.type, PERF_TYPE_SOFTWARE);
    assert_true(attempt.event.attr.exclude_callchain_kernel);
    assert_false(refuse(&attempt, EACCES));
    assert_false(refuse(&attempt, ENOENT));
    event_list_free(&attempt.list);
}

TEST(what_the_user_chose_is_not_replaced)
{
    struct attempt attempt;
    begin(&attempt, "instructions:uk");
    assert_false(refuse(&attempt, EACCES));
    assert_false(refuse(&attempt, ENOENT));
    event_list_free(&attempt.list);
}

/* Linux 6.0 brought the count of losses, and 5.12 build ids in mappings. */
TEST(an_older_kernel_loses_the_newest_feature_first)
{
    struct attempt attempt;
    begin(&attempt, "cpu-clock");
    attempt.event.attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
    attempt.event.attr.build_id = true;
    assert_true(refuse(&attempt, EINVAL));
    assert_int_equal(attempt.event.attr.read_format, PERF_FORMAT_ID);
    assert_true(attempt.event.attr.build_id);
    assert_true(refuse(&attempt, EINVAL));
    assert_false(refuse(&attempt, EINVAL));
    event_list_free(&attempt.list);
}

RUN_TESTS(cmocka_unit_test(cycles_without_privilege_or_counters_become_the_clock_in_user_space),
          cmocka_unit_test(what_the_user_chose_is_not_replaced),
          cmocka_unit_test(an_older_kernel_loses_the_newest_feature_first))
