#include "profile/aggregate.h"

#include "base/parallel.h"
#include "base/parallel_sort.h"
#include "base/twins.h"
#include "profile/internal.h"
#include "profile/resolver.h"

enum {
    FEWEST_SUMS_FOR_THREAD = 4096,
    LOOK_AHEAD = 8
};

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

/* The sums of all workers, on their way to being rows. */
struct harvest {
    struct table *table;
    size_t key_size;
    size_t starts[MAX_WORKERS]; /* by worker */
    VEC(struct sort_item) sums;
};

static struct sum *sum_at(const struct harvest *harvest, size_t index)
{
    return (struct sum *)harvest->sums.items[index].value;
}

static void list_sums(void *context, UNUSED unsigned worker, size_t owner)
{
    const struct harvest *harvest = context;
    struct sort_item *next = harvest->sums.items + harvest->starts[owner];
    sum_table_foreach (sum, &harvest->table->sums.items[owner])
        *next++ = (struct sort_item){sum->first.time, sum};
}

static uint64_t hash_sum(void *harvest, size_t index)
{
    return hash_u64(sum_hash_identity(sum_at(harvest, index)));
}

static bool are_twins(void *harvest, size_t first, size_t later)
{
    return sums_have_same_identity(sum_at(harvest, first), sum_at(harvest, later));
}

static void merge_twins(void *context, size_t first, size_t later)
{
    const struct harvest *harvest = context;
    sum_merge(sum_at(harvest, first), sum_at(harvest, later));
    harvest->sums.items[first].key = sum_at(harvest, first)->first.time;
}

static void merge_sums(struct harvest *harvest, unsigned workers)
{
    AUTO_FREE uint32_t *firsts =
        twins_find(workers, &(struct twin_search){harvest->sums.count, hash_sum, are_twins, merge_twins, harvest});
    size_t kept = 0;
    for (size_t i = 0; i < harvest->sums.count; i++) {
        harvest->sums.items[kept] = harvest->sums.items[i];
        kept += firsts[i] == i;
    }
    harvest->sums.count = kept;
}

static int compare_first_calls(UNUSED const void *context, const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    int order = compare_u64(a->first.position, b->first.position);
    return order ? order : compare_u64(a->first_call, b->first_call);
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
    };
}

static void make_rows(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct harvest *harvest = context;
    for (size_t i = first; i < end; i++) {
        prefetch(sum_at(harvest, min_u64(i + LOOK_AHEAD, end - 1)));
        harvest->table->rows.items[i] = row_of(sum_at(harvest, i), harvest->key_size);
    }
}

static void fill_table(struct table *table, struct tally *tallies, unsigned workers)
{
    struct harvest harvest = {table, tallies->aggregation->key_size};
    size_t count = 0;
    for (unsigned i = 0; i < workers; i++) {
        sum_table_close(&tallies[i].sums);
        vec_push(&table->sums, tallies[i].sums);
        harvest.starts[i] = count;
        count += tallies[i].sums.count;
    }
    vec_reserve(&harvest.sums, count);
    harvest.sums.count = count;
    parallel_for(parallel_parts(workers, count, FEWEST_SUMS_FOR_THREAD), workers, list_sums, &harvest);
    if (count > tallies->sums.count)
        merge_sums(&harvest, workers);
    parallel_sort(workers, harvest.sums.items, harvest.sums.count, compare_first_calls, NULL);
    vec_reserve(&table->rows, harvest.sums.count);
    table->rows.count = harvest.sums.count;
    parallel_ranges(workers, table->rows.count, make_rows, &harvest);
    vec_free(&harvest.sums);
}

struct error *profile_aggregate(struct profile *profile, const struct aggregation *aggregation, struct table *table)
{
    AUTO_FREE struct tally *tallies = xcalloc(profile->workers, sizeof *tallies);
    struct error *error = sum_samples(profile, aggregation, tallies);
    *table = (struct table){0};
    fill_table(table, tallies, profile->workers);
    for (uint32_t id = 0; id < profile->frames.frame_count; id++)
        vec_push(&table->frames, frame_table_frame(&profile->frames, id));
    return error;
}

void table_free(struct table *table)
{
    vec_free(&table->rows);
    vec_free(&table->frames);
    vec_foreach (sums, &table->sums)
        sum_table_free(sums);
    vec_free(&table->sums);
}
