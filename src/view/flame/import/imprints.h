/* Numbers distinct texts by a hash so wide that no two share it by chance, so the texts are neither kept nor compared.
 * A zeroed table is empty. */
#pragma once

#include "view/flame/import/piece.h"

#define IMPRINT_ABSENT UINT32_MAX

struct imprint {
    uint64_t low;
    uint32_t high;
};

struct imprint imprint_of(struct piece text);

static inline struct imprint imprint_of_pair(struct imprint first, struct imprint second)
{
    return (struct imprint){3 * first.low + second.low, 3 * first.high + second.high};
}

struct imprints {
    struct imprint_slot {
        uint64_t low;
        uint32_t high;
        uint32_t number_plus_one; /* 0 in an empty slot */
    } * slots;
    size_t capacity;
    uint32_t count;
};

/* For a text that the table lacks. */
uint32_t imprints_add(struct imprints *table, struct imprint print);

/* The number, which counts from zero, or IMPRINT_ABSENT. */
static inline uint32_t imprints_find(const struct imprints *table, struct imprint print)
{
    for (size_t i = print.low; table->capacity; i++) {
        const struct imprint_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (LIKELY(slot->low == print.low && slot->high == print.high) || !slot->number_plus_one)
            return slot->number_plus_one - 1;
    }
    return IMPRINT_ABSENT;
}

/* The number is new if it equals the count as that was before the call. */
static inline uint32_t imprints_number(struct imprints *table, struct imprint print)
{
    uint32_t number = imprints_find(table, print);
    return LIKELY(number != IMPRINT_ABSENT) ? number : imprints_add(table, print);
}

static inline void imprints_expect(const struct imprints *table, struct imprint print)
{
    if (table->capacity)
        prefetch(&table->slots[print.low & (table->capacity - 1)]);
}

/* Leaves the table empty and usable. */
void imprints_free(struct imprints *table);
