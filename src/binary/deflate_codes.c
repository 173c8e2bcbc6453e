#include "binary/deflate_codes.h"

enum {
    LONGEST_WORD = CODE_FIRST_BITS + CODE_REST_BITS,
    FIRST_ENTRIES = 1 << CODE_FIRST_BITS,
    REST_ENTRIES = 1 << CODE_REST_BITS,

    END_SYMBOL = 256,
    LONGEST_MATCH_SYMBOL = 285,
    DISTANCE_SYMBOLS = 30,
    MOST_DISTANCE_WORDS = 32,

    /* The sizes of a block's words are themselves in a code, which has these symbols beside the sizes. */
    REPEAT_SYMBOL = 16,
    FEW_ZEROS_SYMBOL = 17,
    SIZE_SYMBOLS = 19
};

typedef uint32_t meaning_of_symbol(unsigned symbol);

static uint32_t literal_entry(unsigned symbol)
{
    return symbol << ENTRY_VALUE_SHIFT | ENTRY_LITERAL;
}

/* Lengths and distances come in groups of symbols, each with one extra bit more than the last. */
static uint32_t number_entry(unsigned index, unsigned group_size, unsigned least)
{
    unsigned extra_bits = index < group_size ? 0 : index / group_size - 1;
    unsigned value = least + (index < group_size ? index : (group_size + index % group_size) << extra_bits);
    return value << ENTRY_VALUE_SHIFT | ENTRY_NUMBER | extra_bits;
}

static uint32_t literal_or_length_entry(unsigned symbol)
{
    if (symbol <= END_SYMBOL)
        return symbol < END_SYMBOL ? literal_entry(symbol) : ENTRY_END;
    if (symbol < LONGEST_MATCH_SYMBOL)
        return number_entry(symbol - END_SYMBOL - 1, 4, 3);
    return symbol == LONGEST_MATCH_SYMBOL ? number_entry(0, 1, 258) : 0;
}

static uint32_t distance_entry(unsigned symbol)
{
    return symbol < DISTANCE_SYMBOLS ? number_entry(symbol, 2, 1) : 0;
}

/* Words are stored with their highest bit first. */
static unsigned reversed(unsigned word, unsigned size)
{
    word = (word & 0x5555) << 1 | (word >> 1 & 0x5555);
    word = (word & 0x3333) << 2 | (word >> 2 & 0x3333);
    word = (word & 0x0f0f) << 4 | (word >> 4 & 0x0f0f);
    return __builtin_bswap16((uint16_t)word) >> (16 - size);
}

static void fill(uint32_t *entries, unsigned count, unsigned bits, unsigned size, uint32_t entry)
{
    for (unsigned at = bits; at < count; at += 1U << size)
        entries[at] = entry;
}

static void add_word(struct code *code, unsigned *used, unsigned bits, unsigned size, uint32_t meaning)
{
    uint32_t entry = meaning + size + (size << ENTRY_WORD_SIZE_SHIFT);
    if (size <= CODE_FIRST_BITS) {
        fill(code->entries, FIRST_ENTRIES, bits, size, entry);
        return;
    }
    uint32_t *link = &code->entries[bits % FIRST_ENTRIES];
    if (!*link) {
        *link = *used << ENTRY_VALUE_SHIFT | ENTRY_LINK;
        *used += REST_ENTRIES;
    }
    fill(&code->entries[*link >> ENTRY_VALUE_SHIFT], REST_ENTRIES, bits >> CODE_FIRST_BITS, size - CODE_FIRST_BITS,
         entry);
}

/* The words must use up every string of bits, unless there is only a single bit's word or none at all. */
static bool make_code(struct code *code, const uint8_t *sizes, unsigned count, meaning_of_symbol *meaning)
{
    unsigned next_word[LONGEST_WORD + 1] = {0};
    for (unsigned symbol = 0; symbol < count; symbol++)
        next_word[sizes[symbol]]++;
    bool is_trivial = next_word[1] <= 1 && next_word[0] + next_word[1] == count;
    unsigned end = 0;
    for (unsigned size = 1; size <= LONGEST_WORD; size++) {
        unsigned first = 2 * end;
        end = first + next_word[size];
        next_word[size] = first;
    }
    if (end != 1U << LONGEST_WORD && !is_trivial)
        return false;

    unsigned used = FIRST_ENTRIES;
    memset(code->entries, 0, FIRST_ENTRIES * sizeof *code->entries);
    for (unsigned symbol = 0; symbol < count; symbol++)
        if (sizes[symbol])
            add_word(code, &used, reversed(next_word[sizes[symbol]]++, sizes[symbol]), sizes[symbol], meaning(symbol));
    return true;
}

static bool make_codes(struct block_codes *codes, const uint8_t *sizes, unsigned literal_count, unsigned distance_count)
{
    return sizes[END_SYMBOL] &&
           make_code(&codes->literals_and_lengths, sizes, literal_count, literal_or_length_entry) &&
           make_code(&codes->distances, sizes + literal_count, distance_count, distance_entry);
}

void block_codes_make_fixed(struct block_codes *codes)
{
    uint8_t sizes[CODE_MOST_WORDS + MOST_DISTANCE_WORDS];
    memset(sizes, 8, CODE_MOST_WORDS);
    memset(sizes + 144, 9, END_SYMBOL - 144);
    memset(sizes + END_SYMBOL, 7, 280 - END_SYMBOL);
    memset(sizes + CODE_MOST_WORDS, 5, MOST_DISTANCE_WORDS);
    make_codes(codes, sizes, CODE_MOST_WORDS, MOST_DISTANCE_WORDS);
}

static bool read_code_of_sizes(struct code *code, struct bit_reader *in)
{
    static const uint8_t order[SIZE_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    uint8_t sizes[SIZE_SYMBOLS] = {0};
    for (uint64_t i = 0, count = 4 + bits_take(in, 4); i < count; i++) {
        bits_refill(in);
        sizes[order[i]] = (uint8_t)bits_take(in, 3);
    }
    return make_code(code, sizes, SIZE_SYMBOLS, literal_entry);
}

static bool read_sizes(const struct code *code, struct bit_reader *in, uint8_t *sizes, size_t count)
{
    for (size_t at = 0; at < count;) {
        bits_refill(in);
        uint32_t entry = code_glance(code, in);
        uint32_t size = code_take_literal(in, entry);
        size_t times = 1;
        if (!entry || (size == REPEAT_SYMBOL && !at))
            return false;
        if (size == REPEAT_SYMBOL) {
            times = 3 + bits_take(in, 2);
            size = sizes[at - 1];
        } else if (size > REPEAT_SYMBOL) {
            times = size == FEW_ZEROS_SYMBOL ? 3 + bits_take(in, 3) : 11 + bits_take(in, 7);
            size = 0;
        }
        if (times > count - at)
            return false;
        memset(sizes + at, (int)size, times);
        at += times;
    }
    return true;
}

bool block_codes_read(struct block_codes *codes, struct bit_reader *in)
{
    bits_refill(in);
    unsigned literal_count = END_SYMBOL + 1 + (unsigned)bits_take(in, 5);
    unsigned distance_count = 1 + (unsigned)bits_take(in, 5);
    uint8_t sizes[CODE_MOST_WORDS + MOST_DISTANCE_WORDS] = {0};
    struct code *spare = &codes->distances;
    return literal_count <= LONGEST_MATCH_SYMBOL + 1 && distance_count <= DISTANCE_SYMBOLS &&
           read_code_of_sizes(spare, in) && read_sizes(spare, in, sizes, literal_count + distance_count) &&
           make_codes(codes, sizes, literal_count, distance_count);
}
