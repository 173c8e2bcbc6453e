#include "unit.h"

#include "capture/sampling/stack_tops.h"
#include "unwind/unwind.h"

enum {
    PID = 100,
    TID = 101,
    COPY = 60 << 10,
    DEPTH = 5000
};

#define ROOT UINT64_C(0x7f0000100000)

static void learn(struct stack_tops *tops, int32_t tid, uint64_t root, int times)
{
    while (times--)
        stack_tops_learn(tops, &(struct sample_fields){.pid = PID, .tid = tid}, root);
}

static uint32_t useful(const struct stack_tops *tops, int32_t tid, uint64_t stack_pointer)
{
    const uint64_t registers[] = {stack_pointer, 0};
    const struct sample_fields sample = {
        .pid = PID,
        .tid = tid,
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, unwind_place_mask(ARCH_HOST), registers},
        .user_stack_size = COPY,
    };
    return stack_tops_useful_size(tops, &sample);
}

TEST(a_copy_ends_just_past_a_root_that_has_been_steady)
{
    struct stack_tops tops = {0};
    learn(&tops, TID, ROOT, 1);
    assert_int_equal(useful(&tops, TID, ROOT - DEPTH), COPY);
    learn(&tops, TID, ROOT, 20);
    assert_in_range(useful(&tops, TID, ROOT - DEPTH), DEPTH + 256, DEPTH + 4096);
    assert_int_equal(useful(&tops, TID, ROOT - COPY + 8), COPY);
}

TEST(other_threads_and_other_stacks_keep_their_whole_copies)
{
    struct stack_tops tops = {0};
    learn(&tops, TID, ROOT, 20);
    learn(&tops, PID, ROOT, 20);
    assert_int_equal(useful(&tops, PID, ROOT - DEPTH), COPY);
    assert_int_equal(useful(&tops, TID + STACK_TOP_SLOTS, ROOT - DEPTH), COPY);
    assert_int_equal(useful(&tops, TID, ROOT + DEPTH), COPY);
    assert_int_equal(useful(&tops, TID, ROOT / 2), COPY);
}

TEST(one_stack_that_ends_elsewhere_or_not_at_all_brings_whole_copies_back)
{
    for (uint64_t root = 0; root <= ROOT + DEPTH; root += ROOT + DEPTH) {
        struct stack_tops tops = {0};
        learn(&tops, TID, ROOT, 20);
        learn(&tops, TID, root, 1);
        assert_int_equal(useful(&tops, TID, ROOT - DEPTH), COPY);
    }
}

RUN_TESTS(cmocka_unit_test(a_copy_ends_just_past_a_root_that_has_been_steady),
          cmocka_unit_test(other_threads_and_other_stacks_keep_their_whole_copies),
          cmocka_unit_test(one_stack_that_ends_elsewhere_or_not_at_all_brings_whole_copies_back))
