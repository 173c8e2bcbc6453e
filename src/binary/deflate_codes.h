/* The Huffman codes of a block of DEFLATE (RFC 1951), as tables that are indexed by the next bits of the stream. */
#pragma once

#include "binary/deflate_bits.h"

enum {
    CODE_FIRST_BITS = 11,
    CODE_REST_BITS = 4, /* of the longer words, which take a second look */
    CODE_MOST_WORDS = 288
};

/* An entry has a value in its upper half, then its kind, the size of its word, and in its lowest byte that size
 * together with the word's extra bits. An entry of no kind stands for no word. */
enum {
    ENTRY_WORD_SIZE_SHIFT = 8,
    ENTRY_LITERAL = 1 << 12,
    ENTRY_NUMBER = 1 << 13, /* a length or a distance: the value plus the extra bits */
    ENTRY_END = 1 << 14,
    ENTRY_LINK = 1 << 15, /* the value is where the rest of the word is looked up */
    ENTRY_VALUE_SHIFT = 16
};

struct code {
    uint32_t entries[(1 << CODE_FIRST_BITS) + (CODE_MOST_WORDS << CODE_REST_BITS)];
};

struct block_codes {
    struct code literals_and_lengths, distances;
};

void block_codes_make_fixed(struct block_codes *codes);

/* Reads what follows the type of a block that has codes of its own. False unless that describes sound codes. */
bool block_codes_read(struct block_codes *codes, struct bit_reader *in);

/* The entry of the next word, which stays unread. It may be a link. */
static inline uint32_t code_glance(const struct code *code, const struct bit_reader *in)
{
    return code->entries[bits_peek(in, CODE_FIRST_BITS)];
}

static inline uint32_t code_follow(const struct code *code, const struct bit_reader *in, uint32_t entry)
{
    if (LIKELY(!(entry & ENTRY_LINK)))
        return entry;
    uint64_t rest = bits_peek(in, CODE_FIRST_BITS + CODE_REST_BITS) >> CODE_FIRST_BITS;
    return code->entries[(entry >> ENTRY_VALUE_SHIFT) + rest];
}

/* These two read the entry's word, and give what it stands for. */
static inline uint32_t code_take_literal(struct bit_reader *in, uint32_t entry)
{
    bits_drop(in, (uint8_t)entry);
    return entry >> ENTRY_VALUE_SHIFT;
}

static inline size_t code_take_number(struct bit_reader *in, uint32_t entry)
{
    return (entry >> ENTRY_VALUE_SHIFT) + (bits_take(in, (uint8_t)entry) >> (entry >> ENTRY_WORD_SIZE_SHIFT & 15));
}
