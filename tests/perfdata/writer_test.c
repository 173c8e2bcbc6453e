#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "perfdata/encode_sample.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "perfdata/writer_features.h"
#include "unit.h"

#define RECORDING CLEANUP(recording_freep) struct recording *
#define WRITER CLEANUP(writer_closep) struct writer *
#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

enum {
    MANY = 40000
};

static int enter_scratch(void **state)
{
    *state = xstrdup(P_tmpdir "/sear-writer-XXXXXX");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

/* Fails if a test left any other file behind. */
static int leave_scratch(void **state)
{
    AUTO_FREE char *folder = *state;
    unlink("data");
    unlink("data.old");
    return chdir("/") || rmdir(folder);
}

static struct recording *one_event(void)
{
    struct recording *recording = recording_new();
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .sample_type = PERF_SAMPLE_IP};
    struct event *event = recording_add_event(recording, &attr);
    recording_add_event_id(recording, event, 7);
    recording_name_event(recording, event, "ticks");
    recording->hostname = "box";
    return recording;
}

static struct writer *started(const struct recording *recording, struct writer_options options)
{
    struct writer *writer = NULL;
    assert_succeeds(writer_open(&options, &writer));
    assert_succeeds(writer_start(writer, recording));
    return writer;
}

/* The address of each is its number. */
static struct error *add_samples(struct writer *writer, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        struct {
            struct perf_event_header header;
            uint64_t ip;
        } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample}, i};
        TRY(writer_add(writer, &sample, sizeof sample));
    }
    return NULL;
}

static uint64_t read_back(const char *path, bool finished)
{
    CLEANUP(reader_closep) struct reader *reader = NULL;
    assert_succeeds(reader_open(&(struct reader_options){.path = path}, &reader));
    uint64_t count = 0;
    for (struct block block;; block_release(&block)) {
        assert_succeeds(reader_next(reader, &block));
        if (!block.size)
            break;
        for (size_t at = 0; at < block.size; at += record_at(block.bytes + at).size)
            if (record_at(block.bytes + at).type == PERF_RECORD_SAMPLE)
                assert_int_equal(((const packed_u64 *)(block.bytes + at))[1], count++);
    }
    assert_string_equal(reader_recording(reader)->events.items[0]->name, "ticks");
    if (finished)
        assert_string_equal(reader_recording(reader)->hostname, "box");
    return count;
}

static void write_finished(uint64_t count, struct writer_options options)
{
    RECORDING recording = one_event();
    WRITER writer = started(recording, options);
    assert_succeeds(add_samples(writer, count));
    assert_succeeds(writer_finish(writer));
}

TEST(a_file_is_private_and_reads_back_plain_or_compressed)
{
    for (int level = 0; level <= 1; level++) {
        write_finished(MANY, (struct writer_options){"data", level});
        assert_int_equal(read_back("data", true), MANY);
        struct stat status;
        assert_int_equal(stat("data", &status), 0);
        assert_int_equal(status.st_mode & 0777, 0600);
    }
}

TEST(an_unfinished_file_holds_all_that_was_flushed)
{
    for (int level = 0; level <= 1; level++) {
        RECORDING recording = one_event();
        WRITER writer = started(recording, (struct writer_options){"data", level});
        assert_succeeds(add_samples(writer, MANY));
        assert_succeeds(writer_flush(writer));
        assert_int_equal(read_back("data", false), MANY);
    }
}

TEST(the_last_recording_is_moved_only_once_the_next_has_started)
{
    write_finished(1, (struct writer_options){"data"});
    struct writer *abandoned = NULL;
    assert_succeeds(writer_open(&(struct writer_options){"data"}, &abandoned));
    writer_close(abandoned);
    assert_int_equal(read_back("data", true), 1);
    assert_int_not_equal(access("data.old", F_OK), 0);

    write_finished(2, (struct writer_options){"data"});
    assert_int_equal(read_back("data", true), 2);
    assert_int_equal(read_back("data.old", true), 1);
}

TEST(a_fifo_stays_in_place_and_its_closing_is_an_error)
{
    assert_int_equal(mkfifo("data", 0600), 0);
    int end = open("data", O_RDONLY | O_NONBLOCK);
    RECORDING recording = one_event();
    WRITER writer = started(recording, (struct writer_options){"data"});
    uint64_t header[2];
    assert_int_equal(read(end, header, sizeof header), sizeof header);
    assert_memory_equal(header, "PERFILE2", 8);
    assert_int_equal(header[1], 16);
    assert_int_not_equal(access("data.old", F_OK), 0);

    close(end);
    assert_true(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    assert_fails_with(add_samples(writer, MANY), "Broken pipe");
}

TEST(running_out_of_room_leaves_whole_records)
{
    RECORDING recording = one_event();
    WRITER writer = started(recording, (struct writer_options){"data"});
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){400001, before.rlim_max});
    struct error *error = add_samples(writer, MANY);
    setrlimit(RLIMIT_FSIZE, &before);

    assert_fails_with(error, "cannot write the recording to 'data'");
    assert_fails_with(writer_finish(writer), "File too large");
    assert_in_range(read_back("data", false), 1, MANY - 1);
}

TEST(attributes_take_the_smallest_published_size)
{
    RECORDING recording = one_event();
    struct perf_event_attr *attr = &recording->events.items[0]->attr;
    assert_int_equal(smallest_attr_size(recording), PERF_ATTR_SIZE_VER0);
    attr->sample_regs_user = 1;
    assert_int_equal(smallest_attr_size(recording), PERF_ATTR_SIZE_VER3);
    attr->sample_max_stack = 1;
    assert_int_equal(smallest_attr_size(recording), PERF_ATTR_SIZE_VER5);
}

/* The words follow the header, in the order of perf_event_open(2): ip, chain, raw data, registers, stack, weight. */
static void assert_rewritten(const uint64_t *words, size_t size)
{
    RECORDING recording = recording_new();
    struct perf_event_attr attr = {.size = sizeof attr, .sample_regs_user = 0x5};
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
    CLEANUP(output_free) struct output in = {0};
    size_t start = encode_begin(&in, PERF_RECORD_SAMPLE, 0);
    output_bytes(&in, words, size);
    encode_end(&in, start);
    struct record record = record_at(in.data);
    struct sample_fields sample;
    assert_succeeds(sample_decode(recording_add_event(recording, &attr), &record, &sample));

    CLEANUP(output_free) struct output out = {0};
    encode_unwound_sample(&out, &record, &sample, 0, (const uint64_t[]){21, 22, 23}, 3);
    const uint64_t expected[] = {10, 3, 21, 22, 23, 4, 99};
    assert_int_equal(out.size, sizeof(struct perf_event_header) + sizeof expected);
    assert_int_equal(record_at(out.data).size, out.size);
    assert_memory_equal(out.data + sizeof(struct perf_event_header), expected, sizeof expected);
}

TEST(an_unwound_sample_loses_its_registers_and_stack_and_nothing_else)
{
    const uint64_t of_process[] = {10, 1, 11, 4, PERF_SAMPLE_REGS_ABI_64, 31, 32, 16, 41, 42, 8, 99};
    assert_rewritten(of_process, sizeof of_process);
    const uint64_t of_kernel_thread[] = {10, 0, 4, PERF_SAMPLE_REGS_ABI_NONE, 0, 99};
    assert_rewritten(of_kernel_thread, sizeof of_kernel_thread);
}

RUN_TESTS(SCRATCH_TEST(a_file_is_private_and_reads_back_plain_or_compressed),
          SCRATCH_TEST(an_unfinished_file_holds_all_that_was_flushed),
          SCRATCH_TEST(the_last_recording_is_moved_only_once_the_next_has_started),
          SCRATCH_TEST(a_fifo_stays_in_place_and_its_closing_is_an_error),
          SCRATCH_TEST(running_out_of_room_leaves_whole_records),
          cmocka_unit_test(attributes_take_the_smallest_published_size),
          cmocka_unit_test(an_unwound_sample_loses_its_registers_and_stack_and_nothing_else))
