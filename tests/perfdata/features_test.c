#include <linux/bpf.h>
#include <linux/btf.h>

#include "perfdata/encode.h"
#include "perfdata/features.h"
#include "unit.h"

#define RECORDING CLEANUP(recording_freep) struct recording *
#define BYTES CLEANUP(output_free) struct output

enum {
    BTF_ID = 5
};

static struct error *read_section(struct recording *recording, unsigned feature, const struct output *section)
{
    struct cursor in = cursor_over(section->data, section->size);
    return feature_read(recording, feature, &in);
}

/* One program of two functions, whose types are 2 and none. */
static struct output stored_programs(void)
{
    const struct arrays {
        uint64_t addresses[2];
        uint32_t sizes[2];
        char tags[2][BPF_TAG_SIZE];
        struct bpf_func_info functions[2];
    } arrays = {{0xf000, 0xf100}, {32, 48}, {{1, 2, 3, 4, 5, 6, 7, 8}, {0x11}}, {{0, 2}, {4, 0}}};
    const struct bpf_prog_info info = {.id = 9,
                                       .btf_id = BTF_ID,
                                       .nr_jited_ksyms = 2,
                                       .nr_func_info = 2,
                                       .jited_ksyms = offsetof(struct arrays, addresses),
                                       .jited_func_lens = offsetof(struct arrays, sizes),
                                       .prog_tags = offsetof(struct arrays, tags),
                                       .func_info = offsetof(struct arrays, functions),
                                       .func_info_rec_size = sizeof(struct bpf_func_info)};
    struct output out = {0};
    encode_u32(&out, 1);
    encode_u32(&out, sizeof info);
    encode_u32(&out, sizeof arrays);
    encode_u64(&out, 1 << STORED_ADDRESSES | 1 << STORED_SIZES | 1 << STORED_FUNCTIONS | 1 << STORED_TAGS);
    output_bytes(&out, &info, sizeof info);
    output_bytes(&out, &arrays, sizeof arrays);
    return out;
}

static struct output stored_btf(void)
{
    static const char names[] = "\0int\0filter";
    const uint32_t types[] = {1, BTF_KIND_INT << 24, 4, 32, 5, BTF_KIND_FUNC << 24, 0};
    const struct btf_header header = {BTF_MAGIC,    BTF_VERSION,  0,           sizeof header, 0,
                                      sizeof types, sizeof types, sizeof names};
    struct output out = {0};
    encode_u32(&out, 1);
    encode_u32(&out, BTF_ID);
    encode_u32(&out, sizeof header + sizeof types + sizeof names);
    output_bytes(&out, &header, sizeof header);
    output_bytes(&out, types, sizeof types);
    output_bytes(&out, names, sizeof names);
    return out;
}

TEST(bpf_functions_are_named_by_their_types_whichever_section_comes_first)
{
    BYTES programs = stored_programs();
    BYTES btf = stored_btf();
    for (int is_btf_first = 0; is_btf_first <= 1; is_btf_first++) {
        RECORDING recording = recording_new();
        if (is_btf_first)
            assert_succeeds(read_section(recording, FEATURE_BPF_BTF, &btf));
        assert_succeeds(read_section(recording, FEATURE_BPF_PROGRAMS, &programs));
        assert_succeeds(read_section(recording, FEATURE_BPF_BTF, &btf));
        assert_int_equal(recording->features->bpf_programs.count, 1);
        const struct bpf_function *functions = recording->features->bpf_programs.items[0].functions;
        assert_string_equal(functions[0].name, "bpf_prog_0102030405060708_filter");
        assert_string_equal(functions[1].name, "bpf_prog_1100000000000000_F");
        assert_true(functions[1].address == 0xf100 && functions[1].size == 48);
    }
}

TEST(a_section_that_ends_early_stays_absent)
{
    BYTES programs = stored_programs();
    while (programs.size--) {
        RECORDING recording = recording_new();
        assert_fails_with(read_section(recording, FEATURE_BPF_PROGRAMS, &programs), "BPF_PROG_INFO");
        assert_false(features_has(recording->features, FEATURE_BPF_PROGRAMS));
    }
}

TEST(tracing_data_names_the_tracepoint_with_its_id)
{
    static const char start[] = "\027\010Dtracing0.6", format[] = "name: sched_switch\nID: 316\nformat:\n";
    BYTES data = {0};
    output_bytes(&data, start, sizeof start);
    output_char(&data, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    output_char(&data, sizeof(long));
    encode_u32(&data, 4096);
    encode_string(&data, "header_page", 1);
    encode_u64(&data, 0);
    encode_string(&data, "header_event", 1);
    encode_u64(&data, 0);
    encode_u32(&data, 0); /* formats of ftrace */
    encode_u32(&data, 1); /* systems */
    encode_string(&data, "sched", 1);
    encode_u32(&data, 1);
    encode_u64(&data, strlen(format));
    output_text(&data, format);

    RECORDING recording = recording_new();
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = 315};
    const struct event *other = recording_add_event(recording, &attr);
    attr.config = 316;
    const struct event *described = recording_add_event(recording, &attr);
    assert_succeeds(read_section(recording, FEATURE_TRACING_DATA, &data));
    assert_false(other->is_named);
    assert_string_equal(described->name, "sched:sched_switch");
}

RUN_TESTS(cmocka_unit_test(bpf_functions_are_named_by_their_types_whichever_section_comes_first),
          cmocka_unit_test(a_section_that_ends_early_stays_absent),
          cmocka_unit_test(tracing_data_names_the_tracepoint_with_its_id))
