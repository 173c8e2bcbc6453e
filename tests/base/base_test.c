#include <stdatomic.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/text.h"
#include "unit.h"

TEST(map_agrees_with_an_array_through_additions_and_removals)
{
    enum {
        KEYS = 500
    };
    uint64_t expected[KEYS] = {0};
    CLEANUP(map_free) struct map map = {0};
    for (uint64_t step = 0; step < 20000; step++) {
        uint64_t key = hash_u64(step) % KEYS;
        expected[key] = hash_u64(~step) % 3;
        map_set_number(&map, key, expected[key]);
    }
    size_t present = 0;
    for (uint64_t key = 0; key < KEYS; key++) {
        assert_int_equal(map_get(&map, key).number, expected[key]);
        present += expected[key] != 0;
    }
    assert_int_equal(map.count, present);
}

TEST(interning_numbers_distinct_values_in_order)
{
    CLEANUP(intern_free) struct intern_table table = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < 1000; i++)
            assert_int_equal(intern(&table, &i, sizeof i), i);
    assert_int_equal(intern_find(&table, "", 0), INTERN_ABSENT);
    assert_ptr_equal(intern_string(&table, "main"), intern_string(&table, (char[]){"main"}));
}

TEST(cursor_names_the_offset_of_the_first_read_past_its_end)
{
    struct cursor in = cursor_over("\1\0\0\0\2\0", 6);
    in.origin = 0x100;
    assert_int_equal(cursor_u32(&in), 1);
    assert_int_equal(cursor_u32(&in), 0);
    assert_int_equal(cursor_u8(&in), 0);
    assert_fails_with(cursor_error(&in, "header"), "header is cut short or malformed at offset 0x104");
}

TEST(cursor_refuses_an_array_whose_size_overflows)
{
    struct cursor in = cursor_over("12345678", 8);
    assert_null(cursor_array(&in, UINT64_C(1) << 61, 8));
}

TEST(leb128_reads_the_examples_of_the_dwarf_standard)
{
    struct cursor in = cursor_over("\xb9\x64\xff\x7e\x7e", 5);
    assert_int_equal(cursor_uleb128(&in), 12857);
    assert_true(cursor_sleb128(&in) == -129);
    assert_true(cursor_sleb128(&in) == -2);
}

TEST(numbers_are_padded_as_printf_pads_them)
{
    CLEANUP(output_free) struct output out = {0};
    output_signed(&out, INT64_MIN, 0);
    output_unsigned(&out, 42, 5);
    output_hex(&out, 0xbeef, -6);
    output_zero_padded(&out, 7, 3);
    output_printf(&out, "%300s", "x");
    AUTO_FREE char *expected = xasprintf("-9223372036854775808%5d%-6x%03d%300s", 42, 0xbeef, 7, "x");
    assert_string_equal(output_string(&out), expected);
}

TEST(control_characters_in_a_name_are_disarmed_and_other_utf8_is_kept)
{
    char name[] = "a\033[2J\n\xc2\x9b\xc3\xa9";
    text_disarm(name);
    assert_string_equal(name, "a?[2J???\xc3\xa9");
}

TEST(a_device_is_not_opened_as_a_file)
{
    int fd;
    assert_fails_with(file_open_regular("/dev/zero", &fd, NULL), "not a regular file");
}

struct delivery {
    atomic_size_t jobs;
    size_t next;
};

static void count_job(void *context, UNUSED unsigned worker, UNUSED size_t index)
{
    ((struct delivery *)context)->jobs++;
}

static bool deliver_first_hundred(void *context, UNUSED unsigned worker, size_t index)
{
    struct delivery *delivery = context;
    delivery->next += index == delivery->next;
    return index < 99;
}

TEST(jobs_are_delivered_in_order_until_a_delivery_declines)
{
    struct delivery delivery = {0};
    parallel_in_order(4, 1000, count_job, deliver_first_hundred, &delivery);
    assert_int_equal(delivery.next, 100);
    assert_in_range(delivery.jobs, 100, 104);
}

RUN_TESTS(cmocka_unit_test(map_agrees_with_an_array_through_additions_and_removals),
          cmocka_unit_test(interning_numbers_distinct_values_in_order),
          cmocka_unit_test(cursor_names_the_offset_of_the_first_read_past_its_end),
          cmocka_unit_test(cursor_refuses_an_array_whose_size_overflows),
          cmocka_unit_test(leb128_reads_the_examples_of_the_dwarf_standard),
          cmocka_unit_test(numbers_are_padded_as_printf_pads_them),
          cmocka_unit_test(control_characters_in_a_name_are_disarmed_and_other_utf8_is_kept),
          cmocka_unit_test(a_device_is_not_opened_as_a_file),
          cmocka_unit_test(jobs_are_delivered_in_order_until_a_delivery_declines))
