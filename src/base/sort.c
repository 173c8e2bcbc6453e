#include "base/sort.h"

#include <string.h>

#include "base/alloc.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

/* A radix sort that passes over the digits in which all keys agree. */
void sort_by_key(struct sort_item *items, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    AUTO_FREE struct sort_item *spare = xreallocarray(NULL, count, sizeof *spare);
    struct sort_item *from = items, *to = spare;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!(varying >> shift & (DIGITS - 1)))
            continue;
        size_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(from[i].key >> shift & (DIGITS - 1)) + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
        struct sort_item *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
