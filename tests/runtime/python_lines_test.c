/* The tables are encoded by hand from CPython's descriptions of its three formats. */
#include "runtime/python_lines.h"

#include "unit.h"

#define FIRST_LINE 10

static uint32_t line_of(uint32_t minor, const uint8_t *table, size_t size, int64_t index)
{
    CLEANUP(python_lines_free) struct python_lines lines = {0};
    python_lines_decode(&lines, minor, cursor_over(table, size), FIRST_LINE);
    return python_lines_find(&lines, index);
}

#define assert_line(minor, table, index, line) assert_int_equal(line_of(minor, table, sizeof(table), index), line)

TEST(changes_add_up_go_back_and_last_to_the_end)
{
    const uint8_t table[] = {0, 1, 4, 127, 0, 73, 255, 0, 45, (uint8_t)-100};
    assert_line(8, table, -1, FIRST_LINE);
    assert_line(8, table, 1, 11);
    assert_line(8, table, 2, 211);
    assert_line(9, table, 151, 211);
    assert_line(9, table, 152, 111);
    assert_line(9, table, 9999, 111);
}

TEST(range_without_a_line_leaves_the_next_step_alone)
{
    const uint8_t table[] = {4, 1, 2, 0x80, 0, 127, 2, 3, 2, (uint8_t)-2};
    assert_line(10, table, 1, 11);
    assert_line(10, table, 2, FIRST_LINE);
    assert_line(10, table, 3, 141);
    assert_line(10, table, 4, 139);
}

TEST(every_form_of_location_is_read)
{
    const uint8_t table[] = {
        0xd9, 4,    9,          /* two instructions, one line on */
        0x88, 0x12,             /* short form: the same line */
        0xe0, 4,    9,          /* two lines on */
        0xf8,                   /* nowhere */
        0xe8, 0x48, 3,          /* 100 lines on, without columns */
        0xf0, 11,   0, 0x41, 1, /* long form: five lines back */
        2,
    };
    const uint32_t expected[] = {11, 11, 11, 13, FIRST_LINE, 113, 108};
    for (size_t index = 0; index < ARRAY_SIZE(expected); index++)
        assert_line(11, table, (int64_t)index, expected[index]);
}

RUN_TESTS(cmocka_unit_test(changes_add_up_go_back_and_last_to_the_end),
          cmocka_unit_test(range_without_a_line_leaves_the_next_step_alone),
          cmocka_unit_test(every_form_of_location_is_read))
