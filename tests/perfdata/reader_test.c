#include <sys/mman.h>

#include "base/file.h"
#include "base/output.h"
#include "perfdata/reader.h"
#include "unit.h"

#define READER CLEANUP(reader_closep) struct reader *
#define BYTES CLEANUP(output_free) struct output

enum {
    SAMPLE_COUNT = 10,
    HOSTNAME_BIT = 3,
    PATIENCE_SECONDS = 60
};

struct ip_sample {
    struct perf_event_header header;
    uint64_t ip;
};

static const struct perf_event_attr ip_attr = {.size = sizeof ip_attr, .sample_type = PERF_SAMPLE_IP};
static const uint64_t magic = 0x32454c4946524550;

/* The address of each is its number. */
static void add_samples(struct output *out, uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        struct ip_sample sample = {{PERF_RECORD_SAMPLE, 0, sizeof sample}, i};
        output_bytes(out, &sample, sizeof sample);
    }
}

static struct output start_of_pipe(void)
{
    struct output out = {0};
    const uint64_t preamble[2] = {magic, sizeof preamble};
    const struct perf_event_header header = {RECORD_ATTR, 0, sizeof header + sizeof ip_attr};
    output_bytes(&out, preamble, sizeof preamble);
    output_bytes(&out, &header, sizeof header);
    output_bytes(&out, &ip_attr, sizeof ip_attr);
    return out;
}

static struct output start_of_file(void)
{
    struct output out = {0};
    const uint64_t no_ids[2] = {0}, entry = sizeof ip_attr + sizeof no_ids;
    const uint64_t header[13] = {magic,
                                 sizeof header,
                                 entry,
                                 sizeof header,
                                 entry,
                                 sizeof header + entry,
                                 SAMPLE_COUNT * sizeof(struct ip_sample),
                                 [9] = 1 << HOSTNAME_BIT};
    output_bytes(&out, header, sizeof header);
    output_bytes(&out, &ip_attr, sizeof ip_attr);
    output_bytes(&out, no_ids, sizeof no_ids);
    return out;
}

static void add_hostname(struct output *out)
{
    const struct {
        uint64_t offset, size;
        uint32_t length;
        char name[4];
    } feature = {out->size + 16, 8, 4, "box"};
    output_bytes(out, &feature, sizeof feature);
}

static void count_warning(void *count, UNUSED const char *message)
{
    ++*(int *)count;
}

static struct error *open_descriptor(int fd, const struct notifier *notifier, struct reader **out)
{
    AUTO_FREE char *path = xasprintf("/dev/fd/%d", fd);
    return reader_open(&(struct reader_options){path, .notifier = notifier}, out);
}

static int file_of(const char *bytes, size_t size)
{
    int fd = memfd_create("recording", 0);
    assert_int_equal(file_write_all(fd, bytes, size), 0);
    return fd;
}

/* Counts the samples of the next block. Returns false at the end. */
static bool count_block(struct reader *reader, uint64_t *count)
{
    CLEANUP(block_release) struct block block = {0};
    assert_succeeds(reader_next(reader, &block));
    for (size_t done = 0; done < block.size; done += record_at(block.bytes + done).size)
        if (record_at(block.bytes + done).type == PERF_RECORD_SAMPLE)
            assert_int_equal(*(const packed_u64 *)(block.bytes + done + offsetof(struct ip_sample, ip)), (*count)++);
    return block.size;
}

/* Returns the number of warnings. */
static int check_cut(const struct output *whole, size_t header_size, size_t size)
{
    int warnings = 0;
    const struct notifier notifier = {count_warning, .context = &warnings};
    AUTO_CLOSE int fd = file_of(whole->data, size);
    READER reader = NULL;
    assert_succeeds(open_descriptor(fd, &notifier, &reader));
    uint64_t count = 0;
    while (count_block(reader, &count))
        continue;
    assert_int_equal(count, min_u64((size - header_size) / sizeof(struct ip_sample), SAMPLE_COUNT));
    return warnings;
}

TEST(a_file_cut_at_any_byte_gives_its_whole_records_and_one_warning)
{
    BYTES whole = start_of_file();
    size_t header_size = whole.size;
    add_samples(&whole, 0, SAMPLE_COUNT);
    add_hostname(&whole);
    for (size_t size = header_size; size <= whole.size; size++)
        assert_int_equal(check_cut(&whole, header_size, size), size < whole.size);
}

TEST(a_pipe_cut_within_a_record_gives_those_before_it_and_one_warning)
{
    BYTES whole = start_of_pipe();
    size_t header_size = whole.size;
    add_samples(&whole, 0, SAMPLE_COUNT);
    for (size_t size = header_size; size <= whole.size; size++)
        assert_int_equal(check_cut(&whole, header_size, size), (size - header_size) % sizeof(struct ip_sample) != 0);
}

TEST(a_recording_cut_within_its_header_is_refused)
{
    BYTES file = start_of_file();
    BYTES piped = start_of_pipe();
    for (int is_pipe = 0; is_pipe <= 1; is_pipe++) {
        const struct output *start = is_pipe ? &piped : &file;
        for (size_t size = 0; size < start->size; size++) {
            AUTO_CLOSE int fd = file_of(start->data, size);
            READER reader = NULL;
            assert_fails_with(open_descriptor(fd, NULL, &reader), "cannot read '/dev/fd/");
        }
    }
}

/* A reader that waited for more would hang, since this thread is also the writer. */
TEST(a_live_pipe_gives_each_record_as_soon_as_it_is_whole)
{
    BYTES bytes = start_of_pipe();
    size_t sent = bytes.size + sizeof(struct ip_sample) + 3;
    add_samples(&bytes, 0, SAMPLE_COUNT);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    alarm(PATIENCE_SECONDS);
    assert_int_equal(file_write_all(ends[1], bytes.data, sent), 0);
    READER reader = NULL;
    assert_succeeds(open_descriptor(ends[0], NULL, &reader));
    uint64_t count = 0;
    for (uint64_t wanted = 1; wanted <= SAMPLE_COUNT; wanted++) {
        count_block(reader, &count);
        assert_int_equal(count, wanted);
        size_t more = min_u64(sizeof(struct ip_sample), bytes.size - sent);
        assert_int_equal(file_write_all(ends[1], bytes.data + sent, more), 0);
        sent += more;
    }
    close(ends[0]);
    close(ends[1]);
    assert_false(count_block(reader, &count));
    alarm(0);
}

TEST(a_trace_that_follows_its_record_is_the_payload_of_the_block)
{
    BYTES bytes = start_of_pipe();
    const struct {
        struct perf_event_header header;
        uint64_t size, others[4];
    } auxtrace = {{RECORD_AUXTRACE, 0, sizeof auxtrace}, 1 << 20};
    add_samples(&bytes, 0, 1);
    output_bytes(&bytes, &auxtrace, sizeof auxtrace);
    output_repeat(&bytes, 't', (long)auxtrace.size);
    add_samples(&bytes, 1, 3);
    AUTO_CLOSE int fd = file_of(bytes.data, bytes.size);
    READER reader = NULL;
    assert_succeeds(open_descriptor(fd, NULL, &reader));
    CLEANUP(block_release) struct block block = {0};
    assert_succeeds(reader_next(reader, &block));
    assert_int_equal(block.payload_size, auxtrace.size);
    assert_true(block.payload[0] == 't' && block.payload[auxtrace.size - 1] == 't');
    uint64_t count = 1;
    count_block(reader, &count);
    assert_int_equal(count, 3);
}

RUN_TESTS(cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_records_and_one_warning),
          cmocka_unit_test(a_pipe_cut_within_a_record_gives_those_before_it_and_one_warning),
          cmocka_unit_test(a_recording_cut_within_its_header_is_refused),
          cmocka_unit_test(a_live_pipe_gives_each_record_as_soon_as_it_is_whole),
          cmocka_unit_test(a_trace_that_follows_its_record_is_the_payload_of_the_block))
