#include "profile/aggregate.h"

#include "profile/internal.h"
#include "profile/resolver.h"

struct sum {
    uint64_t weight, samples;
    struct instant first;
    uint32_t first_call;
};

/* One worker's rows. A row's identity is the view's key, then the stack's frame ids, then unwound_from. */
struct tally {
    const struct aggregation *aggregation;
    const struct sample *sample;
    uint64_t position; /* of the last record that was added */
    uint32_t calls;    /* for that record */
    struct intern_table identities;
    VEC(struct sum) sums; /* numbered as the identities are */
    uint8_t identity[MAX_KEY_SIZE + (MAX_STACK_DEPTH + 1) * sizeof(uint32_t)];
};

struct aggregator {
    const struct aggregation *aggregation;
    struct tally **tallies; /* one for each worker that has seen a sample */
};

static inline void add_sum(struct tally *tally, const void *identity, size_t size, struct sum added)
{
    uint32_t number = intern(&tally->identities, identity, size);
    if (UNLIKELY(number == tally->sums.count)) {
        vec_push(&tally->sums, added);
        return;
    }
    struct sum *sum = &tally->sums.items[number];
    sum->weight += added.weight;
    sum->samples += added.samples;
    if (UNLIKELY(instant_before(added.first, sum->first))) {
        sum->first = added.first;
        sum->first_call = added.first_call;
    }
}

void tally_add(struct tally *tally, const void *key, uint64_t weight)
{
    const struct sample *sample = tally->sample;
    size_t size = tally->aggregation->key_size;
    if (sample->depth) {
        if (size)
            memcpy(tally->identity, key, size);
        memcpy(tally->identity + size, sample->resolver->ids, sample->depth * sizeof(uint32_t));
        size += sample->depth * sizeof(uint32_t);
        memcpy(tally->identity + size, &sample->unwound_from, sizeof(uint32_t));
        size += sizeof(uint32_t);
        key = tally->identity;
    }
    tally->calls = tally->position == sample->position ? tally->calls + 1 : 0;
    tally->position = sample->position;
    add_sum(tally, key, size, (struct sum){weight, 1, {sample->fields.time, sample->position}, tally->calls});
}

static void classify(void *context, unsigned worker, const struct sample *sample)
{
    const struct aggregator *aggregator = context;
    struct tally *tally = aggregator->tallies[worker];
    if (UNLIKELY(!tally)) {
        tally = aggregator->tallies[worker] = xcalloc(1, sizeof *tally);
        tally->aggregation = aggregator->aggregation;
    }
    tally->sample = sample;
    tally->aggregation->classify(tally->aggregation->context, worker, sample, tally);
}

static void tally_free(struct tally *tally)
{
    intern_free(&tally->identities);
    vec_free(&tally->sums);
    free(tally);
}

/* Frees all but the result, which is NULL if there was no sample. */
static struct tally *merge_tallies(struct tally **tallies, unsigned count)
{
    struct tally *merged = NULL;
    for (unsigned worker = 0; worker < count; worker++) {
        struct tally *tally = tallies[worker];
        if (!merged || !tally) {
            merged = merged ? merged : tally;
            continue;
        }
        for (size_t i = 0; i < tally->sums.count; i++) {
            struct interned identity = tally->identities.values.items[i];
            add_sum(merged, identity.bytes, identity.size, tally->sums.items[i]);
        }
        tally_free(tally);
    }
    return merged;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = compare_u64(a->first_time, b->first_time);
    order = order ? order : compare_u64(a->first_position, b->first_position);
    return order ? order : compare_u64(a->first_call, b->first_call);
}

static void take_rows(struct table *table, struct tally *tally)
{
    size_t key_size = tally->aggregation->key_size;
    vec_resize(&table->rows, tally->sums.count);
    for (size_t i = 0; i < tally->sums.count; i++) {
        struct interned identity = tally->identities.values.items[i];
        const struct sum *sum = &tally->sums.items[i];
        const uint32_t *stack = (const void *)((const uint8_t *)identity.bytes + key_size);
        uint32_t depth = identity.size > key_size ? (identity.size - key_size) / sizeof *stack - 1 : 0;
        table->rows.items[i] = (struct row){
            .key = identity.bytes,
            .stack = stack,
            .depth = depth,
            .unwound_from = depth ? stack[depth] : 0,
            .weight = sum->weight,
            .samples = sum->samples,
            .first_time = sum->first.time,
            .first_position = sum->first.position,
            .first_call = sum->first_call,
        };
    }
    vec_sort(&table->rows, compare_rows);
    table->memory = tally->identities.arena;
    tally->identities.arena = (struct arena){0};
}

struct error *profile_aggregate(struct profile *profile, const struct aggregation *aggregation, struct table *table)
{
    *table = (struct table){0};
    AUTO_FREE struct tally **tallies = xcalloc(profile->workers, sizeof *tallies);
    struct error *error =
        profile_walk(profile, &aggregation->selection, classify, &(struct aggregator){aggregation, tallies});
    struct tally *merged = merge_tallies(tallies, profile->workers);
    if (merged) {
        take_rows(table, merged);
        tally_free(merged);
    }
    vec_foreach (frame, &profile->frames.frames)
        vec_push(&table->frames, *frame);
    return error;
}

void table_free(struct table *table)
{
    vec_free(&table->rows);
    vec_free(&table->frames);
    arena_free(&table->memory);
}
