/* Records laid out as perf_event_open(2) describes them, decoded as written in either byte order. */
#include "base/output.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"
#include "perfdata/swap.h"
#include "unit.h"

#define BUILDER CLEANUP(builder_free) struct builder
#define WORDS(builder, ...)                                                                                            \
    put_words(builder, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

#define ALL_FIELDS ((PERF_SAMPLE_WEIGHT_STRUCT * 2 - 1) & ~PERF_SAMPLE_WEIGHT)
#define ALL_READ_FORMATS (PERF_FORMAT_LOST * 2 - 1)

/* One record of a recording with one event, whose id is 100. */
struct builder {
    struct recording *recording;
    struct event *event;
    struct output bytes;
    bool is_big_endian;
};

static void builder_free(struct builder *builder)
{
    recording_free(builder->recording);
    output_free(&builder->bytes);
}

static void put(struct builder *builder, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        output_char(&builder->bytes, (char)(value >> 8 * (builder->is_big_endian ? size - 1 - i : i)));
}

static void put_words(struct builder *builder, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(builder, words[i], 8);
}

static void put_halves(struct builder *builder, uint32_t first, uint32_t second)
{
    put(builder, first, 4);
    put(builder, second, 4);
}

/* The state of a test is its byte order. */
static struct builder begin(void **state, struct perf_event_attr attr)
{
    struct builder builder = {.recording = recording_new(), .is_big_endian = *state != NULL};
    attr.size = sizeof attr;
    builder.event = recording_add_event(builder.recording, &attr);
    recording_add_event_id(builder.recording, builder.event, 100);
    put(&builder, 0, 8);
    return builder;
}

static struct record finish(struct builder *builder, uint32_t type, uint16_t misc)
{
    size_t size = builder->bytes.size;
    builder->bytes.size = 0;
    put(builder, type, 4);
    put(builder, misc, 2);
    put(builder, size, 2);
    if (builder->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        swap_record(builder->recording, (uint8_t *)builder->bytes.data);
    return record_at(builder->bytes.data);
}

static struct sample_fields finish_sample(struct builder *builder)
{
    struct record record = finish(builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    struct sample_fields sample;
    assert_succeeds(sample_decode(builder->event, &record, &sample));
    return sample;
}

static struct builder sample_of_all_fields(void **state)
{
    struct builder builder = begin(
        state, (struct perf_event_attr){.sample_type = ALL_FIELDS,
                                        .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | BRANCH_SAMPLE_COUNTERS,
                                        .sample_regs_user = 0x5,
                                        .sample_regs_intr = 0x100});
    WORDS(&builder, 100, 0x401000);
    put_halves(&builder, 7, 8);
    WORDS(&builder, 1000, 0xadd, 100, 101);
    put_halves(&builder, 3, 0);
    WORDS(&builder, 50, 999, 2, PERF_CONTEXT_USER, 0x401001);
    put(&builder, 12, 4);
    output_text(&builder.bytes, "twelve bytes");
    /* Mispredicted, and 5 cycles. Bit fields start at the top of a big-endian word. */
    WORDS(&builder, 1, 31, 0xf0, 0x70, builder.is_big_endian ? UINT64_C(1) << 63 | UINT64_C(5) << 44 : 1 | 5 << 4, 6);
    WORDS(&builder, PERF_SAMPLE_REGS_ABI_64, 11, 12);
    WORDS(&builder, 16, 0x57ac, 0, 8);
    WORDS(&builder, 40 | UINT64_C(9) << 32 | UINT64_C(2) << 48, 0xda7a, 0x77);
    WORDS(&builder, PERF_SAMPLE_REGS_ABI_32, 13);
    WORDS(&builder, 0xf15, 0xc9, 4096, 2 << 20, 8);
    output_text(&builder.bytes, "aux data");
    return builder;
}

static void fixed_fields_of_a_sample_are_found(void **state)
{
    BUILDER builder = sample_of_all_fields(state);
    struct sample_fields sample = finish_sample(&builder);
    const uint64_t found[] = {sample.ip, (uint64_t)sample.pid, (uint64_t)sample.tid, sample.time,   sample.addr,
                              sample.id, sample.stream_id,     (uint64_t)sample.cpu, sample.period, sample.cpumode};
    const uint64_t wanted[] = {0x401000, 7, 8, 1000, 0xadd, 100, 101, 3, 50, PERF_RECORD_MISC_USER};
    assert_memory_equal(found, wanted, sizeof wanted);
}

static void arrays_of_a_sample_are_found(void **state)
{
    BUILDER builder = sample_of_all_fields(state);
    struct sample_fields sample = finish_sample(&builder);
    assert_int_equal(sample_counter(builder.event, &sample, 0).value, 999);
    assert_int_equal(sample.callchain_size, 2);
    assert_int_equal(sample.callchain[1], 0x401001);
    assert_int_equal(sample.raw_size, 12);
    assert_memory_equal(sample.raw, "twelve bytes", 12);
    assert_int_equal(sample.user_registers.values[1], 12);
    assert_int_equal(sample.user_stack_size, 8);
    assert_int_equal(*(const packed_u64 *)sample.user_stack, 0x57ac);
    assert_int_equal(sample.interrupt_registers.abi, PERF_SAMPLE_REGS_ABI_32);
    assert_int_equal(sample.interrupt_registers.values[0], 13);
    assert_int_equal(sample.aux_size, 8);
    assert_memory_equal(sample.aux, "aux data", 8);
}

static void branches_have_their_flags_and_counters(void **state)
{
    BUILDER builder = sample_of_all_fields(state);
    struct sample_fields sample = finish_sample(&builder);
    assert_int_equal(sample.branch_count, 1);
    assert_int_equal(sample.branch_hw_index, 31);
    assert_int_equal(sample.branch_counters[0], 6);
    const struct perf_branch_entry wanted = {.from = 0xf0, .to = 0x70, .mispred = 1, .cycles = 5};
    assert_memory_equal(sample.branches, &wanted, sizeof wanted);
}

static void memory_fields_of_a_sample_are_found(void **state)
{
    BUILDER builder = sample_of_all_fields(state);
    struct sample_fields sample = finish_sample(&builder);
    const uint64_t found[] = {sample.weight,      sample.instruction_latency, sample.weight3,
                              sample.data_source, sample.transaction,         sample.physical_address,
                              sample.cgroup,      sample.data_page_size,      sample.code_page_size};
    const uint64_t wanted[] = {40, 9, 2, 0xda7a, 0x77, 0xf15, 0xc9, 4096, 2 << 20};
    assert_memory_equal(found, wanted, sizeof wanted);
}

static void a_sample_that_ends_early_is_an_error(void **state)
{
    BUILDER whole = sample_of_all_fields(state);
    for (size_t size = sizeof(struct perf_event_header); size < whole.bytes.size; size++) {
        BUILDER builder = sample_of_all_fields(state);
        builder.bytes.size = size;
        struct record record = finish(&builder, PERF_RECORD_SAMPLE, 0);
        AUTO_FREE uint8_t *exact = xmemdup(record.bytes, size);
        record.bytes = exact;
        struct sample_fields sample;
        assert_fails_with(sample_decode(builder.event, &record, &sample), "SAMPLE record");
    }
}

static void a_kernel_thread_has_neither_user_registers_nor_a_user_stack(void **state)
{
    uint64_t fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
    BUILDER builder =
        begin(state, (struct perf_event_attr){.sample_type = fields, .sample_regs_user = 0xff, .sample_period = 9});
    WORDS(&builder, PERF_SAMPLE_REGS_ABI_NONE, 0, UINT64_C(1) << 40);
    struct sample_fields sample = finish_sample(&builder);
    assert_null(sample.user_registers.values);
    assert_int_equal(sample.user_stack_size, 0);
    assert_int_equal(sample.weight, UINT64_C(1) << 40);
    assert_int_equal(sample.period, 9);
    assert_true(sample.pid == -1 && sample.tid == -1 && sample.cpu == -1);
}

static void put_word_if(struct builder *builder, uint64_t condition, uint64_t word)
{
    if (condition)
        put(builder, word, 8);
}

static void check_read_format(void **state, uint64_t format)
{
    uint64_t fields = PERF_SAMPLE_READ | PERF_SAMPLE_DATA_SRC;
    BUILDER builder = begin(state, (struct perf_event_attr){.sample_type = fields, .read_format = format});
    bool is_group = format & PERF_FORMAT_GROUP;
    uint64_t count = is_group ? 3 : 1;
    put(&builder, is_group ? count : 10, 8);
    put_word_if(&builder, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 500);
    put_word_if(&builder, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 400);
    for (uint64_t i = 0; i < count; i++) {
        put_word_if(&builder, is_group, 10 + i);
        put_word_if(&builder, format & PERF_FORMAT_ID, 100 + i);
        put_word_if(&builder, format & PERF_FORMAT_LOST, 20 + i);
    }
    put(&builder, 0xda7a, 8);

    struct sample_fields sample = finish_sample(&builder);
    assert_int_equal(sample.counter_count, count);
    assert_int_equal(sample.time_enabled, format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 500 : 0);
    assert_int_equal(sample.time_running, format & PERF_FORMAT_TOTAL_TIME_RUNNING ? 400 : 0);
    assert_int_equal(sample.data_source, 0xda7a);
    for (uint64_t i = 0; i < count; i++) {
        struct counter_value counter = sample_counter(builder.event, &sample, i);
        assert_int_equal(counter.value, 10 + i);
        assert_int_equal(counter.id, format & PERF_FORMAT_ID ? 100 + i : 0);
        assert_int_equal(counter.lost, format & PERF_FORMAT_LOST ? 20 + i : 0);
    }
}

static void every_read_format_gives_its_counters(void **state)
{
    for (uint64_t format = 0; format <= ALL_READ_FORMATS; format++)
        check_read_format(state, format);
}

static void a_mapping_keeps_its_build_id_and_its_trailer(void **state)
{
    BUILDER builder = begin(state, (struct perf_event_attr){.sample_type = ALL_FIELDS, .sample_id_all = 1});
    put_halves(&builder, 7, 8);
    WORDS(&builder, 0x1000, 0x2000, 0x3000);
    output_bytes(&builder.bytes, "\x14\0\0\0twenty bytes of hash", 24);
    put_halves(&builder, 5, 2);
    output_bytes(&builder.bytes, "/bin/sh", 8);
    put_halves(&builder, 7, 8);
    WORDS(&builder, 1000, 100, 101);
    put_halves(&builder, 3, 0);
    WORDS(&builder, 100);
    struct record record = finish(&builder, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);

    struct mmap_record mmap;
    assert_succeeds(decode_mmap(&record, &mmap));
    assert_true(mmap.tid == 8 && mmap.start == 0x1000 && mmap.file_offset == 0x3000 && mmap.protection == 5);
    assert_memory_equal(mmap.build_id.bytes, "twenty bytes of hash", 20);
    assert_string_equal(mmap.path, "/bin/sh");
    struct sample_fields trailer;
    assert_succeeds(sample_decode_trailer(builder.event, &record, &trailer));
    assert_true(trailer.pid == 7 && trailer.tid == 8 && trailer.cpu == 3);
    assert_true(trailer.time == 1000 && trailer.id == 100 && trailer.stream_id == 101);
    assert_int_equal(record_time(builder.event, &record), 1000);
}

static void a_thread_map_keeps_its_names(void **state)
{
    BUILDER builder = begin(state, (struct perf_event_attr){0});
    WORDS(&builder, 2);
    for (uint64_t pid = 7; pid <= 8; pid++) {
        WORDS(&builder, pid);
        output_bytes(&builder.bytes, "fifteen letters", 16);
    }
    struct record record = finish(&builder, RECORD_THREAD_MAP, 0);
    struct cursor in = record_body(&record);
    assert_int_equal(cursor_u64(&in), 2);
    for (uint64_t pid = 7; pid <= 8; pid++) {
        assert_int_equal(cursor_u64(&in), pid);
        assert_string_equal(cursor_string(&in), "fifteen letters");
    }
}

static void a_mask_of_cpus_keeps_its_bits(void **state)
{
    BUILDER builder = begin(state, (struct perf_event_attr){0});
    put(&builder, 1, 2); /* a mask */
    put(&builder, 1, 2); /* of one long */
    put(&builder, 8, 2);
    put(&builder, 0, 4);
    WORDS(&builder, 0x10000000f);
    struct record record = finish(&builder, RECORD_CPU_MAP, 0);
    assert_int_equal(*(const packed_u64 *)(record.bytes + record.size - 8), 0x10000000f);
}

#define IN_BOTH_ORDERS(name) cmocka_unit_test(name), cmocka_unit_test_prestate(name, "big-endian")

RUN_TESTS(IN_BOTH_ORDERS(fixed_fields_of_a_sample_are_found), IN_BOTH_ORDERS(arrays_of_a_sample_are_found),
          IN_BOTH_ORDERS(branches_have_their_flags_and_counters), IN_BOTH_ORDERS(memory_fields_of_a_sample_are_found),
          IN_BOTH_ORDERS(a_sample_that_ends_early_is_an_error),
          IN_BOTH_ORDERS(a_kernel_thread_has_neither_user_registers_nor_a_user_stack),
          IN_BOTH_ORDERS(every_read_format_gives_its_counters),
          IN_BOTH_ORDERS(a_mapping_keeps_its_build_id_and_its_trailer), IN_BOTH_ORDERS(a_thread_map_keeps_its_names),
          IN_BOTH_ORDERS(a_mask_of_cpus_keeps_its_bits))
