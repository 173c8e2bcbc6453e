#include "trace/pt_clock.h"

#include "unit.h"

static void take(struct pt_clock *clock, enum pt_packet_kind kind, uint64_t payload, uint16_t detail)
{
    pt_clock_take(clock, &(struct pt_packet){.kind = kind, .detail = detail, .payload = payload},
                  &(struct pt_clock_context){0});
}

TEST(the_top_byte_of_the_counter_comes_from_the_reference_even_across_a_wrap)
{
    struct pt_clock clock = {.settings = &(struct pt_settings){.has_time = true}};
    pt_clock_restart(&clock, (3ULL << 56) + 5);
    take(&clock, PT_TSC, (1ULL << 56) - 10, 0);
    assert_int_equal(clock.now, (3ULL << 56) - 10);
    take(&clock, PT_TSC, 2, 0);
    assert_int_equal(clock.now, (3ULL << 56) + 2);
}

TEST(an_mtc_packet_counts_the_periods_that_were_left_out)
{
    struct pt_clock clock = {.settings = &(struct pt_settings){.mtc_shift = 3, .ticks = 100, .per_crystals = 2}};
    take(&clock, PT_TSC, 100000, 0);
    take(&clock, PT_TMA, 0xfe << 3 | 5, 20);
    take(&clock, PT_MTC, 0x01, 0);
    assert_int_equal(clock.now, 100000 - 20 + (3 * 8 - 5) * 50);
}

TEST(a_long_mtc_period_has_bits_that_the_tma_packet_lacks)
{
    struct pt_clock clock = {.settings = &(struct pt_settings){.mtc_shift = 12, .ticks = 1, .per_crystals = 1}};
    take(&clock, PT_TSC, 0x57100, 0);
    take(&clock, PT_TMA, 0x7100, 0);
    take(&clock, PT_MTC, 0x58, 0);
    assert_int_equal(clock.now, 0x58000);
}

RUN_TESTS(cmocka_unit_test(the_top_byte_of_the_counter_comes_from_the_reference_even_across_a_wrap),
          cmocka_unit_test(an_mtc_packet_counts_the_periods_that_were_left_out),
          cmocka_unit_test(a_long_mtc_period_has_bits_that_the_tma_packet_lacks))
