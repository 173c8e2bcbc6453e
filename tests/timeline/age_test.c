#include <sys/mman.h>

#include "perfdata/encode.h"
#include "timeline/internal.h"
#include "unit.h"

enum {
    SHELL = 10,
    HELPER = 11,
    FIRST_CHILD = 100,
    RECORDS_PER_CHILD = 3,
    CHILDREN = 4 * TIMELINE_MEMORY,
    SHELL_CODE = 0x1000,
    CHILD_CODE = 0x100000
};

struct bench {
    struct recording *recording;
    struct search_options search;
    struct timeline *timeline;
    struct perf_event_attr attr;
    struct output record;
    uint64_t now;
};

static void bench_open(struct bench *bench)
{
    bench->recording = recording_new();
    bench->timeline = timeline_new(bench->recording, &bench->search, true);
}

static void bench_close(struct bench *bench)
{
    timeline_free(bench->timeline);
    recording_free(bench->recording);
    output_free(&bench->record);
}

static void deliver(struct bench *bench)
{
    struct record record = record_at((const uint8_t *)bench->record.data);
    assert_succeeds(timeline_add(bench->timeline, &record, ++bench->now));
    bench->record.size = 0;
}

static void add_task(struct bench *bench, uint32_t type, struct task_record task)
{
    encode_fork(&bench->record, &task, &(struct trailer){.attr = &bench->attr});
    memcpy(bench->record.data, &type, sizeof type);
    deliver(bench);
}

static void add_mapping(struct bench *bench, int32_t pid, uint64_t start)
{
    const struct mmap_record mmap = {.pid = pid,
                                     .tid = pid,
                                     .start = start,
                                     .size = 1,
                                     .path = "/absent",
                                     .protection = PROT_READ,
                                     .cpumode = PERF_RECORD_MISC_USER};
    encode_mmap(&bench->record, &mmap, &(struct trailer){.attr = &bench->attr});
    deliver(bench);
}

static void run_children(struct bench *bench, int32_t parent_tid)
{
    for (int32_t pid = FIRST_CHILD; pid < FIRST_CHILD + CHILDREN; pid++) {
        struct task_record task = {.pid = pid, .tid = pid, .parent_pid = SHELL, .parent_tid = parent_tid};
        add_task(bench, PERF_RECORD_FORK, task);
        add_mapping(bench, pid, CHILD_CODE + (uint64_t)pid);
        add_task(bench, PERF_RECORD_EXIT, task);
    }
}

static bool maps(const struct bench *bench, int32_t pid, int32_t tid, uint64_t moment, uint64_t address)
{
    return space_find(timeline_thread(bench->timeline, pid, tid, moment).space, address);
}

TEST(a_live_timeline_drops_processes_long_gone_and_keeps_the_recent_past)
{
    CLEANUP(bench_close) struct bench bench = {0};
    bench_open(&bench);
    add_mapping(&bench, SHELL, SHELL_CODE);
    run_children(&bench, SHELL);

    assert_in_range(bench.timeline->histories.count, 1, 2 * TIMELINE_MEMORY / RECORDS_PER_CHILD + 8);
    assert_true(maps(&bench, SHELL, SHELL, bench.now, SHELL_CODE));
    for (int32_t back = 1; back <= TIMELINE_MEMORY / RECORDS_PER_CHILD; back++) {
        int32_t pid = FIRST_CHILD + CHILDREN - back;
        uint64_t birth = bench.now + 1 - (uint64_t)back * RECORDS_PER_CHILD;
        assert_true(maps(&bench, pid, pid, birth, SHELL_CODE));
        assert_false(maps(&bench, pid, pid, birth, CHILD_CODE + (uint64_t)pid));
        assert_true(maps(&bench, pid, pid, birth + 1, CHILD_CODE + (uint64_t)pid));
    }
}

TEST(a_process_outlives_its_leader)
{
    CLEANUP(bench_close) struct bench bench = {0};
    bench_open(&bench);
    add_mapping(&bench, SHELL, SHELL_CODE);
    struct task_record task = {.pid = SHELL, .tid = HELPER, .parent_pid = SHELL, .parent_tid = SHELL};
    add_task(&bench, PERF_RECORD_FORK, task);
    add_task(&bench, PERF_RECORD_EXIT, (struct task_record){.pid = SHELL, .tid = SHELL});
    run_children(&bench, HELPER);

    task.parent_tid = task.tid++;
    add_task(&bench, PERF_RECORD_FORK, task);
    assert_true(maps(&bench, SHELL, task.tid, bench.now, SHELL_CODE));
}

RUN_TESTS(cmocka_unit_test(a_live_timeline_drops_processes_long_gone_and_keeps_the_recent_past),
          cmocka_unit_test(a_process_outlives_its_leader))
