#include "unit.h"

#include "base/output.h"
#include "events/probe/btf_variables.h"
#include "events/probe/filter.h"
#include "events/probe/markers.h"
#include "events/probe/names.h"

TEST(a_pattern_may_leave_out_all_but_the_qualified_name)
{
    assert_true(function_name_matches("a::f", "int a::f<long>(long, char const*) const"));
    assert_true(function_name_matches("a::f(char*)", "a::f(char*) [clone .isra.0]"));
    assert_true(function_name_matches("f", "(anonymous namespace)::f(int)"));
    assert_true(function_name_matches("V::operator<<", "V<int>::operator<<(int)"));
    assert_true(function_name_matches("f", "f.constprop.0"));
    assert_true(function_name_matches("fopen", "fopen@@GLIBC_2.2.5"));
    assert_false(function_name_matches("a::f(char*)", "a::f(char const*)"));
    assert_false(function_name_matches("V::operator*", "V::operator+(int)"));
    assert_false(function_name_matches("f", "f(int)::{lambda()#1}::operator()() const"));
}

TEST(a_part_split_off_a_function_matches_only_its_whole_name)
{
    assert_false(function_name_matches("f*", "f.cold"));
    assert_false(function_name_matches("f", "f(int) [clone .part.0]"));
    assert_true(function_name_matches("f.part.0", "f.part.0"));
}

TEST(and_binds_tighter_than_or_in_a_filter)
{
    assert_true(probe_filter_matches("a* | b* & *z", "ab"));
    assert_false(probe_filter_matches("(a* | b*) & *z", "ab"));
    assert_true(probe_filter_matches("![!a-c]*", "bz"));
    assert_fails_with(probe_filter_check("(a"), "bad filter");
    assert_fails_with(probe_filter_check("a b"), "bad filter");
}

static const char *name_address(const struct fetch_context *context, uint64_t address)
{
    return arena_printf(context->arena, "@%#x", (unsigned)address);
}

static void assert_marker(enum arch arch, const char *operands, const char *expected)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(output_free) struct output out = {0};
    struct probe_symbol symbol = {0x4000, .mangled = "origin"};
    struct probe_image image = {.file = &(struct elf_file){.arch = arch}, .symbols = {&symbol, 1}};
    struct fetch_context context = {.arena = &arena, .name_address = name_address};
    while (*operands) {
        const char *fetch = marker_take_argument(&context, &image, &operands);
        output_printf(&out, "%s%s", out.size ? " " : "", fetch ? fetch : "?");
    }
    assert_string_equal(output_string(&out), expected);
}

TEST(the_operands_of_markers_are_translated_or_left_out)
{
    assert_marker(ARCH_X86_64, "-4@%r8d 1@%sil 1@%al 8@-16(%rbp) 2@(%rax) -4@$-1 8@8+origin(%rip)",
                  "%r8:s32 %si:u8 %ax:u8 -16(%bp):u64 +0(%ax):u16 \\-1:s32 @0x4008:u64");
    assert_marker(ARCH_X86_64, "1@%ah 8@(%rax,%rbx,8) 8@%xmm0 8@absent(%rip) 16@%rax 8@%fs:8(%rax)", "? ? ? ? ? ?");
    assert_marker(ARCH_ARM64, "-4@w3 8@[sp, 16] 8@[x1] 4@7 8@[x1, x2]", "%x3:s32 +16(%sp):u64 +0(%x1):u64 \\7:u32 ?");
}

#define INFO(kind, count) ((uint32_t)(kind) << 24 | (count))

/* long f(long a, struct s b, long c, long d, long e, long g), with struct s { long a; long b : 5; } */
static struct output example_btf(void)
{
    static const char strings[] = "\0a\0b\0c\0d\0e\0g\0f\0s\0long";
    /* clang-format off */
    static const uint32_t types[] = {
        17, INFO(BTF_KIND_INT, 0), 8, BTF_INT_SIGNED << 24 | 64,
        15, INFO(BTF_KIND_STRUCT, 2) | 1U << 31, 16, 1, 1, 0, 3, 1, 5 << 24 | 66,
        0, INFO(BTF_KIND_FUNC_PROTO, 6), 1, 1, 1, 3, 2, 5, 1, 7, 1, 9, 1, 11, 1,
        13, INFO(BTF_KIND_FUNC, 0), 3,
    };
    /* clang-format on */
    struct btf_header header = {BTF_MAGIC,    BTF_VERSION,   0, sizeof header, 0, sizeof types,
                                sizeof types, sizeof strings};
    struct output out = {0};
    output_bytes(&out, &header, sizeof header);
    output_bytes(&out, types, sizeof types);
    output_bytes(&out, strings, sizeof strings);
    return out;
}

static void assert_fetched(enum arch arch, size_t parameter, const char *member, const char *expected)
{
    CLEANUP(output_free) struct output bytes = example_btf();
    CLEANUP(btf_closep) struct btf *btf = NULL;
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_VEC variables found = {0};
    assert_succeeds(btf_parse(bytes.data, bytes.size, NULL, &btf));
    btf_parameters(btf, btf_find(btf, BTF_KIND_FUNC, "f"), arch, &arena, &found);
    struct probe_argument argument = {.steps = member ? &(struct probe_step){STEP_MEMBER, member} : NULL};
    const char *text = "refused";
    error_free(
        fetch_text(&(struct fetch_context){btf_type_system(btf), &arena}, &found.items[parameter], &argument, &text));
    assert_string_equal(text, expected);
}

TEST(parameters_from_btf_follow_the_calling_convention)
{
    assert_fetched(ARCH_X86_64, 0, NULL, "%di:s64");
    assert_fetched(ARCH_X86_64, 1, "a", "%si:s64");
    assert_fetched(ARCH_X86_64, 1, "b", "%dx:b5@2/64");
    assert_fetched(ARCH_X86_64, 2, NULL, "%cx:s64");
    assert_fetched(ARCH_X86_64, 5, NULL, "+8(%sp):s64");
    assert_fetched(ARCH_ARM64, 0, NULL, "%x0:s64");
    assert_fetched(ARCH_ARM64, 2, NULL, "refused");
}

TEST(btf_that_is_cut_short_is_refused)
{
    CLEANUP(output_free) struct output bytes = example_btf();
    struct btf *btf;
    for (size_t size = 0; size < bytes.size; size++)
        assert_fails_with(btf_parse(bytes.data, size, NULL, &btf), "BTF");
}

RUN_TESTS(cmocka_unit_test(a_pattern_may_leave_out_all_but_the_qualified_name),
          cmocka_unit_test(a_part_split_off_a_function_matches_only_its_whole_name),
          cmocka_unit_test(and_binds_tighter_than_or_in_a_filter),
          cmocka_unit_test(the_operands_of_markers_are_translated_or_left_out),
          cmocka_unit_test(parameters_from_btf_follow_the_calling_convention),
          cmocka_unit_test(btf_that_is_cut_short_is_refused))
