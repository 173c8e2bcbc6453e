#include "binary/deflate_run.h"

#include <stdlib.h>

enum block_type {
    BLOCK_STORED,
    BLOCK_FIXED_CODES,
    BLOCK_OWN_CODES
};

enum {
    LANDMARK_BITS = BLOCK_OWN_CODES << 1, /* after the flag of the last block */
    CELLS_AT_ONCE = 8,
    SLACK = 512, /* more cells than one step of decoding writes */
    MOST_BLOCKS = 4096,
    MOST_FALSE_LANDMARKS = 4096
};

struct deflate_run *deflate_run_new(const uint8_t *stream, size_t stream_size, size_t capacity)
{
    struct deflate_run *run = malloc(sizeof *run + (DEFLATE_WINDOW + capacity + SLACK) * sizeof *run->cells);
    if (!run)
        return NULL;
    uint16_t *window = (uint16_t *)(run + 1);
    for (size_t i = 0; i < DEFLATE_WINDOW; i++)
        window[i] = (uint16_t)(FIRST_WINDOW_CELL + i);
    *run = (struct deflate_run){stream, stream_size, window + DEFLATE_WINDOW, .capacity = capacity};
    return run;
}

static struct bit_reader reader_at(const struct deflate_run *run, uint64_t position)
{
    return bits_at(run->stream, run->stream_size, position);
}

/* The first code that a landmark describes has words of up to seven bits, which use up every string of bits.
 * That is quick to check, and seldom true by chance. */
static bool has_full_first_code(const struct deflate_run *run, uint64_t position)
{
    static const uint8_t strings_used[8] = {0, 64, 32, 16, 8, 4, 2, 1};
    const unsigned bits_before_count = 13, most_sizes = 18;
    struct bit_reader in = reader_at(run, position + bits_before_count);
    unsigned count = 4 + (unsigned)bits_take(&in, 4);
    unsigned sum = strings_used[bits_take(&in, 3)];
    bits_refill(&in);
    uint64_t sizes = bits_peek(&in, 3 * (count - 1));
#pragma GCC unroll 18
    for (unsigned i = 0; i < most_sizes; i++)
        sum += strings_used[sizes >> 3 * i & 7];
    return sum == 128;
}

uint64_t deflate_run_guess(struct deflate_run *run, uint64_t from, uint64_t to)
{
    const unsigned stride = 48;
    unsigned false_landmarks = 0;
    for (; from < to && false_landmarks < MOST_FALSE_LANDMARKS; from += stride) {
        uint64_t bits = reader_at(run, from).held;
        for (uint64_t starts = ~bits & ~bits >> 1 & bits >> 2 & ((1ULL << stride) - 1); starts; starts &= starts - 1) {
            uint64_t position = from + (unsigned)__builtin_ctzll(starts);
            if (!has_full_first_code(run, position))
                continue;
            struct bit_reader in = reader_at(run, position + 3);
            if (block_codes_read(&run->codes, &in))
                return min_u64(position, to);
            false_landmarks++;
        }
    }
    return to;
}

static bool decode_stored(struct deflate_run *run, struct bit_reader *in)
{
    bits_drop(in, in->held_count % 8);
    uint64_t size = bits_take(in, 16), complement = bits_take(in, 16), start = bits_position(in) / 8;
    if ((size ^ complement) != UINT16_MAX || start + size > run->stream_size || run->count + size > run->capacity)
        return false;
    for (size_t i = 0; i < size; i++)
        run->cells[run->count++] = run->stream[start + i];
    *in = reader_at(run, 8 * (start + size));
    return true;
}

/* It may write a few cells too many. */
static inline uint16_t *repeat(uint16_t *out, size_t distance, size_t length)
{
    uint16_t *end = out + length;
    if (LIKELY(distance >= CELLS_AT_ONCE)) {
        do {
            memcpy(out, out - distance, CELLS_AT_ONCE * sizeof *out);
            out += CELLS_AT_ONCE;
            memcpy(out, out - distance, CELLS_AT_ONCE * sizeof *out);
            out += CELLS_AT_ONCE;
        } while (UNLIKELY(out < end));
    } else {
        for (; out < end; out++)
            *out = *(out - distance);
    }
    return end;
}

/* Returns the next entry. */
static inline uint32_t put_literal(const struct code *symbols, struct bit_reader *in, uint32_t entry, uint16_t *out)
{
    *out = (uint16_t)code_take_literal(in, entry);
    return code_glance(symbols, in);
}

/* A refill lasts for a length with its distance, or for three literals that need no link and the next glance. */
static inline __attribute__((always_inline)) bool decode_words(struct deflate_run *run, struct bit_reader *reader)
{
    const struct code *symbols = &run->codes.literals_and_lengths, *distances = &run->codes.distances;
    struct bit_reader in = *reader;
    uint16_t *out = run->cells + run->count;
    const uint16_t *limit = run->cells + run->capacity;
    bits_refill(&in);
    uint32_t entry = code_glance(symbols, &in);
    while (out <= limit) {
        bits_refill(&in);
        if (entry & ENTRY_LITERAL) {
            entry = put_literal(symbols, &in, entry, out++);
            if (entry & ENTRY_LITERAL)
                entry = put_literal(symbols, &in, entry, out++);
            if (entry & ENTRY_LITERAL)
                entry = put_literal(symbols, &in, entry, out++);
        } else if (LIKELY(entry & ENTRY_NUMBER)) {
            size_t length = code_take_number(&in, entry);
            entry = code_follow(distances, &in, code_glance(distances, &in));
            if (UNLIKELY(!(entry & ENTRY_NUMBER)))
                return false;
            size_t distance = code_take_number(&in, entry);
            if (UNLIKELY(in.held_count < CODE_FIRST_BITS))
                bits_refill(&in);
            entry = code_glance(symbols, &in);
            out = repeat(out, distance, length);
        } else if (entry & ENTRY_LINK) {
            entry = code_follow(symbols, &in, entry);
        } else {
            code_take_literal(&in, entry);
            *reader = in;
            run->count = (size_t)(out - run->cells);
            return entry & ENTRY_END;
        }
    }
    return false;
}

#ifdef __x86_64__
__attribute__((target("bmi2"))) static bool decode_words_with_bmi2(struct deflate_run *run, struct bit_reader *in)
{
    return decode_words(run, in);
}
#endif

static bool decode_coded(struct deflate_run *run, struct bit_reader *in)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("bmi2"))
        return decode_words_with_bmi2(run, in);
#endif
    return decode_words(run, in);
}

static bool decode_block(struct deflate_run *run, struct bit_reader *in)
{
    run->is_last = bits_take(in, 1);
    switch (bits_take(in, 2)) {
    case BLOCK_STORED:
        return decode_stored(run, in);
    case BLOCK_FIXED_CODES:
        block_codes_make_fixed(&run->codes);
        return decode_coded(run, in);
    case BLOCK_OWN_CODES:
        return block_codes_read(&run->codes, in) && decode_coded(run, in);
    default:
        return false;
    }
}

bool deflate_run_decode(struct deflate_run *run, uint64_t from, uint64_t to)
{
    run->count = 0;
    run->end = from;
    run->is_last = false;
    for (unsigned blocks = 0; blocks < MOST_BLOCKS && run->end <= 8 * (uint64_t)run->stream_size; blocks++) {
        struct bit_reader in = reader_at(run, run->end);
        if (run->is_last || (run->end >= to && bits_peek(&in, 3) == LANDMARK_BITS))
            return true;
        if (!decode_block(run, &in))
            return false;
        run->end = bits_position(&in);
    }
    return false;
}
