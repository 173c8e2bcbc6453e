/* Reads untrusted bytes a few bits at a time, the lowest bit first. Past the end it yields zeros. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/macros.h"

enum {
    BITS_AFTER_REFILL = 56
};

struct bit_reader {
    const uint8_t *bytes;
    size_t size, next;
    uint64_t held;
    uint64_t held_count;
};

static inline void bits_refill(struct bit_reader *in)
{
    uint64_t word = 0;
    if (LIKELY(in->next + sizeof word <= in->size)) {
        memcpy(&word, in->bytes + in->next, sizeof word);
        word = le64toh(word);
    } else {
        for (size_t at = in->size; at > in->next; at--)
            word = word << 8 | in->bytes[at - 1];
    }
    in->held |= word << in->held_count;
    in->next += (63 - in->held_count) / 8;
    in->held_count |= BITS_AFTER_REFILL;
}

/* These three may use only what the last refill has left. */
static inline uint64_t bits_peek(const struct bit_reader *in, unsigned count)
{
    return in->held & (((uint64_t)1 << count) - 1);
}

static inline void bits_drop(struct bit_reader *in, unsigned count)
{
    in->held >>= count;
    in->held_count -= count;
}

static inline uint64_t bits_take(struct bit_reader *in, unsigned count)
{
    uint64_t value = bits_peek(in, count);
    bits_drop(in, count);
    return value;
}

/* In bits. */
static inline uint64_t bits_position(const struct bit_reader *in)
{
    return 8 * (uint64_t)in->next - in->held_count;
}

/* A refilled reader. */
static inline struct bit_reader bits_at(const uint8_t *bytes, size_t size, uint64_t position)
{
    struct bit_reader in = {.bytes = bytes, .size = size, .next = position / 8};
    bits_refill(&in);
    bits_drop(&in, position % 8);
    bits_refill(&in);
    return in;
}
