/* The expected texts are those of `perf evlist -v` and `perf record -vv`. */
#include "unit.h"
#include "view/attr_text.h"

static void check_layout(enum attr_layout layout, const char *wanted)
{
    const union event_attr attr = {
        .attr = {.type = PERF_TYPE_SOFTWARE, .size = 136, .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID, .freq = 1}};
    CLEANUP(attr_printer_free) struct attr_printer printer = {.layout = layout};
    CLEANUP(output_free) struct output out = {0};
    attr_print(&printer, &attr, &out);
    assert_string_equal(output_string(&out), wanted);
}

TEST(a_list_is_one_line_with_colons)
{
    check_layout(ATTR_LAYOUT_LIST,
                 "type: 1 (software), size: 136, config: 0 (PERF_COUNT_SW_CPU_CLOCK), sample_type: IP|TID, freq: 1");
}

TEST(lines_have_two_columns)
{
    check_layout(ATTR_LAYOUT_LINES, "  type                             1 (software)\n"
                                    "  size                             136\n"
                                    "  config                           0 (PERF_COUNT_SW_CPU_CLOCK)\n"
                                    "  sample_type                      IP|TID\n"
                                    "  freq                             1\n");
}

RUN_TESTS(cmocka_unit_test(a_list_is_one_line_with_colons), cmocka_unit_test(lines_have_two_columns))
