#include "unit.h"

#include <errno.h>

#include "capture/refusal.h"
#include "perfdata/recording.h"

static const struct perf_event_attr user_only = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = true};
static const struct perf_event_attr with_kernel = {.type = PERF_TYPE_SOFTWARE};

static void assert_explained(int number, const struct perf_event_attr *attr, int32_t tid,
                             struct permissions permissions, const char *cause, const char *cure)
{
    struct error *error = refusal_explain(&(struct refusal){number, "event", attr, {tid, 0}}, &permissions);
    assert_non_null(strstr(error->hint, cure));
    assert_fails_with(error, cause);
}

/* The levels are those of perf_event_open(2), and Debian's 3. */
TEST(the_advice_is_the_highest_paranoid_level_that_suffices)
{
    assert_explained(EACCES, &user_only, 1, (struct permissions){.paranoid_level = 3}, "all profiling", "paranoid=2");
    assert_explained(EACCES, &with_kernel, 1, (struct permissions){.paranoid_level = 2}, "the kernel", "paranoid=1");
    assert_explained(EACCES, &user_only, ANY_TASK, (struct permissions){.paranoid_level = 1}, "CPUs", "paranoid=0");
}

TEST(a_level_that_allows_the_event_is_not_blamed)
{
    assert_explained(EACCES, &user_only, 77, (struct permissions){.paranoid_level = 2}, "task 77", "owner");
}

TEST(seccomp_is_blamed_even_for_root)
{
    struct permissions container = {.paranoid_level = 2, .is_privileged = true, .has_seccomp_filter = true};
    assert_explained(EPERM, &user_only, THIS_TASK, container, "seccomp", "PERFMON");
    assert_explained(ENOSYS, &user_only, THIS_TASK, container, "seccomp", "PERFMON");
}

TEST(a_missing_hardware_counter_suggests_the_clock)
{
    const struct perf_event_attr instructions = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
    assert_explained(ENOENT, &instructions, 1, (struct permissions){0}, "no hardware counter", "-e cpu-clock");
}

TEST(the_other_numbers_mean_what_the_manual_says)
{
    const struct perf_event_attr with_stack = {.type = PERF_TYPE_SOFTWARE, .sample_type = PERF_SAMPLE_STACK_USER};
    const struct permissions none = {0};
    assert_explained(ENOSYS, &with_stack, 1, none, "cannot copy stacks", "-g");
    assert_explained(ENOSYS, &user_only, 1, none, "no perf_event_open", "CONFIG_PERF_EVENTS");
    assert_explained(E2BIG, &user_only, 1, none, "does not know", "newer kernel");
    assert_explained(EINTR, &user_only, 1, none, "ftrace", "tracefs");
}

TEST(an_attribute_that_is_too_large_for_the_kernel_keeps_its_size)
{
    union event_attr whole = {.attr = user_only};
    whole.attr.size = sizeof whole;
    whole.words[ARRAY_SIZE(whole.words) - 1] = 1;
    if (event_open(&whole.attr, (struct event_scope){THIS_TASK, EVERY_CPU}, NO_GROUP) != -E2BIG)
        skip();
    assert_int_equal(whole.attr.size, sizeof whole);
}

RUN_TESTS(cmocka_unit_test(the_other_numbers_mean_what_the_manual_says),
          cmocka_unit_test(an_attribute_that_is_too_large_for_the_kernel_keeps_its_size),
          cmocka_unit_test(the_advice_is_the_highest_paranoid_level_that_suffices),
          cmocka_unit_test(a_level_that_allows_the_event_is_not_blamed),
          cmocka_unit_test(seccomp_is_blamed_even_for_root),
          cmocka_unit_test(a_missing_hardware_counter_suggests_the_clock))
