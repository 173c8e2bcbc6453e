#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/scribe/synthesize.h"
#include "unit.h"

struct findings {
    uint64_t anonymous_code;
    int32_t thread;
    unsigned records, own_code_mappings, anonymous_mappings, thread_names, thread_forks;
};

static void note_mapping(struct findings *found, const struct mmap_record *mmap)
{
    assert_true(mmap->protection & PROT_EXEC);
    if ((uintptr_t)note_mapping - mmap->start < mmap->size)
        found->own_code_mappings += text_ends_with(mmap->path, "synthesize_test") && mmap->inode;
    if (found->anonymous_code - mmap->start < mmap->size)
        found->anonymous_mappings += text_equals(mmap->path, "//anon");
}

static struct error *note(void *context, const struct record *record)
{
    struct findings *found = context;
    found->records++;
    if (record->type == PERF_RECORD_MMAP2) {
        struct mmap_record mmap;
        TRY(decode_mmap(record, &mmap));
        note_mapping(found, &mmap);
    } else if (record->type == PERF_RECORD_COMM) {
        struct comm_record comm;
        TRY(decode_comm(record, &comm));
        found->thread_names += comm.tid == found->thread && text_equals(comm.name, "a\nTgid: 1");
    } else {
        struct task_record task;
        TRY(decode_task(record, &task));
        found->thread_forks += task.tid == found->thread && task.pid == getpid() && task.is_synthesized;
    }
    return NULL;
}

static void synthesize(struct findings *found, int32_t tid)
{
    struct perf_event_attr attr = {.sample_id_all = 1, .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME};
    assert_succeeds(synthesize_process(&(struct synthesis){{&attr}, .deliver = note, .context = found}, tid));
}

static void *describe_self(void *context)
{
    struct findings *found = context;
    found->thread = gettid();
    pthread_setname_np(pthread_self(), "a\nTgid: 1");
    synthesize(found, found->thread);
    return NULL;
}

TEST(a_thread_stands_for_its_whole_process_whatever_its_name)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct findings found = {.anonymous_code = (uintptr_t)page};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, describe_self, &found), 0);
    pthread_join(thread, NULL);
    munmap(page, 1);

    assert_int_equal(found.own_code_mappings, 1);
    assert_int_equal(found.anonymous_mappings, 1);
    assert_int_equal(found.thread_names, 1);
    assert_int_equal(found.thread_forks, 1);
}

TEST(a_task_that_is_gone_gives_no_records)
{
    struct findings found = {0};
    synthesize(&found, INT32_MAX);
    assert_int_equal(found.records, 0);
}

RUN_TESTS(cmocka_unit_test(a_thread_stands_for_its_whole_process_whatever_its_name),
          cmocka_unit_test(a_task_that_is_gone_gives_no_records))
