#include "profile/aggregate.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "profile/internal.h"
#include "profile/resolver.h"

/* One worker's rows. A row's identity is the view's key, then the stack's frame ids, then unwound_from. */
struct tally {
    const struct aggregation *aggregation;
    const struct sample *sample;
    uint64_t position; /* of the last record that was added */
    uint32_t calls;    /* for that record */
    struct sum_table sums;
    char apart_from_the_next[128];
};

void tally_add(struct tally *tally, const void *key, uint64_t weight)
{
    const struct sample *sample = tally->sample;
    size_t key_size = tally->aggregation->key_size, stack_size = sample->depth * sizeof(uint32_t);
    struct sum *sum = sum_table_prepare(&tally->sums, key_size + (stack_size ? stack_size + sizeof(uint32_t) : 0));
    for (size_t i = 0; i < key_size / sizeof(uint64_t); i++)
        sum->identity[i] = ((const packed_u64 *)key)[i];
    if (stack_size) {
        uint8_t *stack = (uint8_t *)sum->identity + key_size;
        memcpy(stack, sample->ids, stack_size);
        memcpy(stack + stack_size, &sample->unwound_from, sizeof(uint32_t));
    }
    tally->calls = tally->position == sample->position ? tally->calls + 1 : 0;
    tally->position = sample->position;
    sum->weight = weight;
    sum->samples = sample->count;
    sum->first = (struct instant){sample->fields.time, sample->position};
    sum->first_call = tally->calls;
    sum_table_add(&tally->sums, sum);
}

static void classify(void *context, unsigned worker, const struct sample *sample)
{
    struct tally *tally = (struct tally *)context + worker;
    tally->sample = sample;
    tally->aggregation->classify(tally->aggregation->context, worker, sample, tally);
}

static struct error *sum_samples(struct profile *profile, const struct aggregation *aggregation, struct tally *tallies)
{
    const struct selection *selection = &aggregation->selection;
    for (unsigned i = 0; i < profile->workers; i++)
        tallies[i] = (struct tally){.aggregation = aggregation};
    return profile_visit(
        profile, &(struct visitor){selection, classify, tallies, aggregation->is_by_code && !selection->accept});
}

struct merging {
    struct tally *tallies;
    size_t distance;
};

static void merge_pair(void *context, UNUSED unsigned worker, size_t pair)
{
    const struct merging *merging = context;
    struct tally *first = merging->tallies + pair * 2 * merging->distance;
    sum_table_absorb(&first->sums, &first[merging->distance].sums);
}

/* Pairwise, so that many cores can share the work. The first tally gets it all. */
static void merge_tallies(struct tally *tallies, unsigned count)
{
    for (size_t distance = 1; distance < count; distance *= 2)
        parallel_for(count, (count + distance - 1) / (2 * distance), merge_pair, &(struct merging){tallies, distance});
    sum_table_settle(&tallies->sums);
}

static int compare_first_calls(const void *left, const void *right)
{
    const struct sum *a = ((const struct sort_item *)left)->value, *b = ((const struct sort_item *)right)->value;
    int order = compare_u64(a->first.position, b->first.position);
    return order ? order : compare_u64(a->first_call, b->first_call);
}

static struct sort_item *sums_in_order(const struct sum_table *sums)
{
    struct sort_item *order = xreallocarray(NULL, sums->count, sizeof *order);
    struct sort_item *next = order;
    sum_table_foreach (sum, sums)
        *next++ = (struct sort_item){sum->first.time, sum};
    sort_by_key(order, sums->count);
    for (size_t start = 0, end = 0; start < sums->count; start = end) {
        while (end < sums->count && order[end].key == order[start].key)
            end++;
        if (end - start > 1)
            qsort(order + start, end - start, sizeof *order, compare_first_calls);
    }
    return order;
}

static struct row row_of(const struct sum *sum, size_t key_size)
{
    const uint32_t *stack = (const void *)((const uint8_t *)sum->identity + key_size);
    uint32_t depth = sum->size > key_size ? (sum->size - key_size) / sizeof *stack - 1 : 0;
    return (struct row){
        .key = sum->identity,
        .stack = stack,
        .depth = depth,
        .unwound_from = depth ? stack[depth] : 0,
        .weight = sum->weight,
        .samples = sum->samples,
        .first_time = sum->first.time,
        .first_position = sum->first.position,
    };
}

struct error *profile_aggregate(struct profile *profile, const struct aggregation *aggregation, struct table *table)
{
    AUTO_FREE struct tally *tallies = xcalloc(profile->workers, sizeof *tallies);
    struct error *error = sum_samples(profile, aggregation, tallies);
    merge_tallies(tallies, profile->workers);

    *table = (struct table){.sums = xmemdup(&tallies->sums, sizeof tallies->sums)};
    AUTO_FREE struct sort_item *order = sums_in_order(table->sums);
    vec_reserve(&table->rows, table->sums->count);
    for (size_t i = 0; i < table->sums->count; i++)
        vec_push(&table->rows, row_of(order[i].value, aggregation->key_size));
    for (uint32_t id = 0; id < profile->frames.frame_count; id++)
        vec_push(&table->frames, frame_table_frame(&profile->frames, id));
    return error;
}

void table_free(struct table *table)
{
    vec_free(&table->rows);
    vec_free(&table->frames);
    if (table->sums)
        sum_table_free(table->sums);
    free(TAKE(table->sums));
}
