/* Sums the samples of a profile by a key that the view chooses. */
#pragma once

#include "profile/profile.h"

struct tally;

struct aggregation {
    struct selection selection; /* with stacks, rows are also told apart by their stack */
    size_t key_size;            /* a multiple of eight */

    /* Calls tally_add for each row that the sample belongs to: mostly once, but once for each branch, say.
     * It runs on any thread. */
    void (*classify)(void *context, unsigned worker, const struct sample *sample, struct tally *tally);
    void *context;

    /* Of a sample, `classify` reads only the event, the cpumode, the thread's names and code, the frames and the
     * period, which is the weight. It may then be called once for many samples, with the sum of their periods. */
    bool is_by_code;
};

/* Keys are compared as bytes, so they must have no padding. Interned pointers make good keys. */
void tally_add(struct tally *tally, const void *key, uint64_t weight);

struct row {
    const void *key;
    const uint32_t *stack; /* frame ids, leaf first */
    uint32_t depth;
    uint32_t unwound_from; /* as in struct sample */
    uint64_t weight, samples;
    uint64_t first_time; /* of its earliest sample */
};

struct table {
    VEC(struct row) rows;             /* in the order of their earliest samples */
    VEC(const struct frame *) frames; /* by id */
    VEC(struct sum_table) sums;       /* private */
};

/* The table must be freed even after a failure, and is of no use once the profile is closed. */
MUST_USE struct error *profile_aggregate(struct profile *profile, const struct aggregation *aggregation,
                                         struct table *table);

/* For a loop over the rows, whose keys and stacks lie scattered. */
static inline void table_prefetch_ahead(const struct table *table, const struct row *row)
{
    const size_t distance = 8;
    if ((size_t)(row - table->rows.items) + distance >= table->rows.count)
        return;
    row += distance;
    prefetch(row->key);
    prefetch(row->stack + row->depth / 2);
    prefetch(row->stack + row->depth);
}

/* Fit for CLEANUP(table_free) on a zeroed table. */
void table_free(struct table *table);
