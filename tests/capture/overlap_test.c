#include "unit.h"

#include "capture/scribe/overlap.h"

enum {
    THREAD = 500,
    OWN_ON_CPU_0 = 11,
    INHERITED_ON_CPU_0 = 12,
    INHERITED_ON_CPU_1 = 13
};

static struct overlap_filter make_filter(void)
{
    struct counter all[] = {{.id = OWN_ON_CPU_0}, {.id = INHERITED_ON_CPU_0}, {.id = INHERITED_ON_CPU_1, .ring = 1}};
    struct recording one_event = {.events.count = 1};
    struct overlap_filter filter;
    overlap_filter_init(&filter, &(struct counters){&one_event, {all, ARRAY_SIZE(all)}, .may_overlap = true});
    return filter;
}

TEST(a_thread_is_heard_through_one_counter_on_each_cpu)
{
    CLEANUP(overlap_filter_free) struct overlap_filter filter = make_filter();
    assert_true(overlap_filter_admits(&filter, THREAD, OWN_ON_CPU_0));
    assert_false(overlap_filter_admits(&filter, THREAD, INHERITED_ON_CPU_0));
    assert_true(overlap_filter_admits(&filter, THREAD, OWN_ON_CPU_0));
    assert_true(overlap_filter_admits(&filter, THREAD, INHERITED_ON_CPU_1));
    assert_true(overlap_filter_admits(&filter, THREAD + 1, INHERITED_ON_CPU_0));
}

TEST(a_reused_thread_id_starts_afresh)
{
    CLEANUP(overlap_filter_free) struct overlap_filter filter = make_filter();
    assert_true(overlap_filter_admits(&filter, THREAD, OWN_ON_CPU_0));
    overlap_filter_forget(&filter, THREAD);
    assert_true(overlap_filter_admits(&filter, THREAD, INHERITED_ON_CPU_0));
}

RUN_TESTS(cmocka_unit_test(a_thread_is_heard_through_one_counter_on_each_cpu),
          cmocka_unit_test(a_reused_thread_id_starts_afresh))
