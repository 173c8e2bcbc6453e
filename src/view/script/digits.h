/* The two numbers that change from line to line, each written with a few multiplications and no loop. */
#pragma once

#include <endian.h>

#include "base/output.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
#define EVERY_BYTE UINT64_C(0x0101010101010101)

enum {
    EIGHT_DIGITS = 100 * 1000 * 1000,
    PERIOD_WIDTH = 10
};

/* The eight digits of a number below EIGHT_DIGITS, a byte each, with the first in the lowest. Each step halves the
 * numbers that lie side by side, by one multiplication that divides them all. */
static inline uint64_t spread_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

static inline void store_characters(char *at, uint64_t characters)
{
    characters = htole64(characters);
    memcpy(at, &characters, sizeof characters);
}

static inline size_t fraction_size(bool in_nanoseconds)
{
    return in_nanoseconds ? strlen("123456789: ") : strlen("123456: ");
}

/* The decimals of a time, a colon and a blank. */
static inline void store_fraction(char *at, uint32_t nanoseconds, bool in_nanoseconds)
{
    uint32_t last_six = nanoseconds / 1000;
    if (UNLIKELY(in_nanoseconds)) {
        store_characters(at, spread_digits(nanoseconds / 1000000) >> 40 | '0' * EVERY_BYTE);
        at += 3;
        last_six = nanoseconds % 1000000;
    }
    uint64_t digits = (spread_digits(last_six) | '0' * EVERY_BYTE) >> 16;
    store_characters(at, digits | (uint64_t)':' << 48 | (uint64_t)' ' << 56);
}

/* Replaces one period below EIGHT_DIGITS by another, at the right edge of their column. */
static inline void store_period(char *column, uint32_t period)
{
    uint64_t digits = spread_digits(period);
    unsigned blank_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & ~7U;
    store_characters(column + PERIOD_WIDTH - sizeof digits,
                     digits | ' ' * EVERY_BYTE | ('0' * EVERY_BYTE) << blank_bits);
}
