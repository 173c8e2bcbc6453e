#include "view/flame/import/imprints.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/pages.h"

enum {
    FIRST_CAPACITY = 1024,
    SLOTS_PER_TEXT = 3
};

struct imprint imprint_of(struct piece text)
{
    XXH128_hash_t hash = XXH3_128bits(text.start, piece_size(text));
    return (struct imprint){hash.low64, (uint32_t)hash.high64};
}

static void insert(struct imprints *table, struct imprint_slot slot)
{
    size_t mask = table->capacity - 1, place = slot.low & mask;
    while (table->slots[place].number_plus_one)
        place = (place + 1) & mask;
    table->slots[place] = slot;
}

static void grow(struct imprints *table)
{
    struct imprints old = *table;
    table->capacity = max_u64(2 * old.capacity, FIRST_CAPACITY);
    table->slots = pages_alloc_table(table->capacity * sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].number_plus_one)
            insert(table, old.slots[i]);
    imprints_free(&old);
}

uint32_t imprints_add(struct imprints *table, struct imprint print)
{
    if ((size_t)table->count * SLOTS_PER_TEXT >= table->capacity)
        grow(table);
    insert(table, (struct imprint_slot){print.low, print.high, ++table->count});
    return table->count - 1;
}

void imprints_free(struct imprints *table)
{
    pages_free(table->slots, table->capacity * sizeof *table->slots);
    *table = (struct imprints){0};
}
