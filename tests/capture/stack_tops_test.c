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

struct copy {
    uint64_t registers[2];
    uint8_t bytes[COPY];
};

static struct sample_fields sample_of(const struct copy *copy, int32_t tid)
{
    return (struct sample_fields){
        .pid = PID,
        .tid = tid,
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, unwind_place_mask(ARCH_HOST), copy->registers},
        .user_stack = copy->bytes,
        .user_stack_size = COPY,
    };
}

static void learn(struct stack_tops *tops, int32_t tid, uint64_t root, int times)
{
    const struct copy copy = {{root - DEPTH}};
    const struct sample_fields sample = sample_of(&copy, tid);
    while (times--)
        stack_tops_learn(tops, &sample, root);
}

static uint32_t useful_of(const struct stack_tops *tops, int32_t tid, const struct copy *copy)
{
    const struct sample_fields sample = sample_of(copy, tid);
    return stack_tops_useful_size(tops, &sample);
}

static uint32_t useful(const struct stack_tops *tops, int32_t tid, uint64_t stack_pointer)
{
    return useful_of(tops, tid, &(struct copy){{stack_pointer}});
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

TEST(a_main_thread_keeps_its_whole_copy_once_an_exec_has_changed_its_root)
{
    struct stack_tops tops = {0};
    learn(&tops, PID, ROOT, 20);
    struct copy copy = {{ROOT - DEPTH}};
    assert_in_range(useful_of(&tops, PID, &copy), DEPTH + 256, DEPTH + 4096);
    copy.bytes[DEPTH + 24] = 1;
    assert_int_equal(useful_of(&tops, PID, &copy), COPY);
}

RUN_TESTS(cmocka_unit_test(a_main_thread_keeps_its_whole_copy_once_an_exec_has_changed_its_root),
          cmocka_unit_test(a_copy_ends_just_past_a_root_that_has_been_steady),
          cmocka_unit_test(other_threads_and_other_stacks_keep_their_whole_copies),
          cmocka_unit_test(one_stack_that_ends_elsewhere_or_not_at_all_brings_whole_copies_back))
