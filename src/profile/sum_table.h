/* Sums weights by a string of bytes. The table is far larger than the processor's caches, so additions wait in a
 * queue while the memory that they need is fetched. A zeroed table is empty. Not thread-safe. */
#pragma once

#include "base/hash.h"
#include "profile/index.h"

enum {
    SUM_QUEUE_LENGTH = 64
};

struct sum {
    uint64_t weight, samples;
    struct instant first;
    uint32_t first_call;
    uint32_t size;
    uint64_t identity[]; /* `size` bytes, and zeros up to a whole word */
};

struct sum_slot {
    uint32_t hash;
    uint32_t place; /* the sum's offset in words, plus one; 0 in an empty slot */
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

/* Empties the queue, so that `sums`, `size` and `count` describe everything. */
void sum_table_settle(struct sum_table *table);

/* `sum` points at each sum of a settled table in turn, in the order of their first additions. */
#define sum_table_foreach(sum, table)                                                                                  \
    for (const struct sum *sum = (const void *)(table)->sums; /* NOLINT(bugprone-macro-parentheses) */                 \
         (sum) && (const uint8_t *)(sum) < (table)->sums + (table)->size;                                              \
         (sum) = (const void *)((const uint8_t *)(sum) + sum_size((sum)->size)))

void sum_table_grow(struct sum_table *table);

/* Room for a sum with an identity of that size. Fill it, then add it. */
static inline struct sum *sum_table_prepare(struct sum_table *table, size_t identity_size)
{
    size_t size = sum_size(identity_size);
    if (UNLIKELY(table->queue_end + size > table->capacity))
        sum_table_grow(table);
    struct sum *sum = (struct sum *)(table->sums + table->queue_end);
    memset((uint8_t *)sum + size - sizeof(uint64_t), 0, sizeof(uint64_t));
    sum->size = (uint32_t)identity_size;
    return sum;
}

/* The hash of an identity is this over each of its words, from 0. */
static inline uint64_t sum_hash(uint64_t hash, uint64_t word)
{
    return (hash << 23 | hash >> 41) + (word ^ word >> 29) * 0x9e3779b97f4a7c15;
}

static inline void sum_table_add_hashed(struct sum_table *table, const struct sum *prepared, uint64_t hash)
{
    uint32_t mixed = (uint32_t)hash_u64(hash);
    __builtin_prefetch(&table->slots[mixed & (table->slot_count - 1)]);
    table->queued_hashes[table->queued++] = mixed;
    table->queue_end += sum_size(prepared->size);
    if (UNLIKELY(table->queued == SUM_QUEUE_LENGTH))
        sum_table_settle(table);
}

void sum_table_add(struct sum_table *table, const struct sum *prepared);

/* Settles the table and frees what finds its sums. They stay, and no more may be added. */
void sum_table_close(struct sum_table *table);

uint64_t sum_hash_identity(const struct sum *sum);
bool sums_have_same_identity(const struct sum *a, const struct sum *b);
void sum_merge(struct sum *sum, const struct sum *added);

void sum_table_free(struct sum_table *table);
