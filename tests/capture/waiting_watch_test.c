#include "unit.h"

#include <malloc.h>

#include "capture/waiting/watch.h"
#include "perfdata/encode.h"

enum {
    RING_SIZE = 1024,
    FIRST_UNUSED_TID = 1 << 23,
    PROCESSES = 10000
};

struct pretend_ring {
    struct perf_event_mmap_page control;
    uint64_t data[RING_SIZE / sizeof(uint64_t)];
};

static const struct perf_event_attr switches = {
    .size = sizeof switches,
    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
    .sample_id_all = true,
    .inherit = true,
    .context_switch = true,
    .clockid = CLOCK_MONOTONIC,
};

/* FORK and EXIT differ only in their type. */
static void put_task(struct pretend_ring *memory, uint32_t type, int32_t tid, uint64_t time)
{
    CLEANUP(output_free) struct output out = {0};
    encode_fork(&out, &(struct task_record){tid, 1, tid, 1, time}, &(struct trailer){&switches, time});
    memcpy(out.data, &type, sizeof type);
    for (size_t i = 0; i < out.size; i++)
        ((char *)memory->data)[memory->control.data_head++ % RING_SIZE] = out.data[i];
}

TEST(a_process_that_ends_on_a_cpu_whose_ring_is_read_first_leaves_no_memory_behind)
{
    struct pretend_ring memory[2] = {0};
    struct ring rings[2];
    CLEANUP(recording_freep) struct recording *recording = recording_new();
    for (size_t i = 0; i < 2; i++) {
        rings[i] = (struct ring){.control = &memory[i].control, .data = (void *)memory[i].data, .size = RING_SIZE};
        assert_non_null(recording_add_event(recording, &switches));
    }
    const struct sampling sampling = {&(struct sampling_options){0}, &(struct target){.kind = TARGET_TASKS}};
    const struct counters counters = {recording};
    struct waiting_watch *watch = waiting_watch_new(&(struct waiting_watch_inputs){&sampling, &counters});
    CLEANUP(batch_free) struct batch batch = {0};

    size_t before = mallinfo2().uordblks;
    for (int32_t i = 0; i < PROCESSES; i++) {
        put_task(&memory[1], PERF_RECORD_FORK, FIRST_UNUSED_TID + i, 2 * (uint64_t)i + 1);
        put_task(&memory[0], PERF_RECORD_EXIT, FIRST_UNUSED_TID + i, 2 * (uint64_t)i + 2);
        waiting_watch_drain(watch, &batch, &(ring_set){rings, 2, 2}, false);
        assert_true(batch.entries.count >= 2);
        batch_clear(&batch);
    }
    assert_true(mallinfo2().uordblks < before + 10 * (size_t)PROCESSES);
    waiting_watch_free(watch);
}

RUN_TESTS(cmocka_unit_test(a_process_that_ends_on_a_cpu_whose_ring_is_read_first_leaves_no_memory_behind))
