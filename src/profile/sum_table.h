/* Sums weights by a string of bytes. The table is far larger than the processor's caches, so additions wait in a
 * queue while the memory that they need is fetched. A zeroed table is empty. Not thread-safe. */
#pragma once

#include "profile/index.h"

enum {
    SUM_QUEUE_LENGTH = 32
};

struct sum {
    uint64_t weight, samples;
    struct instant first;
    uint32_t first_call;
    uint32_t size;
    uint64_t identity[]; /* `size` bytes, and zeros up to a whole word */
};

struct sum_table {
    /* The sums lie one after another. Queued ones follow the others. */
    uint8_t *sums;
    size_t size, queue_end, capacity;
    size_t count;

    struct sum_slot *slots;
    size_t slot_count;

    uint32_t queued;
    uint32_t queued_hashes[SUM_QUEUE_LENGTH];
};

static inline size_t sum_size(size_t identity_size)
{
    return sizeof(struct sum) + align_up(identity_size, sizeof(uint64_t));
}

/* Room for a sum with an identity of that size. Fill it, then call sum_table_add. */
struct sum *sum_table_prepare(struct sum_table *table, size_t identity_size);
void sum_table_add(struct sum_table *table, const struct sum *prepared);

/* Empties the queue, so that `sums`, `size` and `count` describe everything. */
void sum_table_settle(struct sum_table *table);

/* Adds all of the other table, and frees that. */
void sum_table_absorb(struct sum_table *table, struct sum_table *other);

void sum_table_free(struct sum_table *table);
