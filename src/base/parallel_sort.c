/* A sample of the items gives the borders of buckets, each of which one worker sorts. */
#include "base/parallel_sort.h"

#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/search.h"

enum {
    FEWEST_FOR_RADIX = 512,
    FEWEST_IN_BUCKET = 1024,
    BUCKETS_PER_WORKER = 4,
    SAMPLES_PER_BUCKET = 8
};

struct sorting {
    tie_breaker *break_tie;
    const void *context;
    struct sort_item *items;
    size_t bucket_count;
    struct sort_item *samples; /* sorted */
    uint16_t *buckets;         /* by item */
    struct sort_item *bucketed;
    size_t *ends; /* by bucket */
};

static int compare_items(const void *left, const void *right, void *context)
{
    const struct sort_item *a = left, *b = right;
    const struct sorting *sorting = context;
    return a->key != b->key ? compare_u64(a->key, b->key) : sorting->break_tie(sorting->context, a->value, b->value);
}

static void sort_alone(struct sorting *sorting, struct sort_item *items, size_t count)
{
    bool is_by_key = count >= FEWEST_FOR_RADIX;
    if (is_by_key)
        sort_by_key(items, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && (!is_by_key || items[end].key == items[start].key))
            end++;
        if (end - start > 1)
            qsort_r(items + start, end - start, sizeof *items, compare_items, sorting);
    }
}

static void choose_buckets(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct sorting *sorting = context;
    const struct sort_item *borders = sorting->samples + SAMPLES_PER_BUCKET;
    for (size_t i = first; i < end; i++)
        sorting->buckets[i] = (uint16_t)PARTITION_POINT(
            border, sorting->bucket_count - 1,
            compare_items(&sorting->items[i], &borders[border * SAMPLES_PER_BUCKET], context) >= 0);
}

static void fill_buckets(const struct sorting *sorting, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sorting->ends[sorting->buckets[i] + 1]++;
    for (size_t bucket = 1; bucket < sorting->bucket_count; bucket++)
        sorting->ends[bucket] += sorting->ends[bucket - 1];
    for (size_t i = 0; i < count; i++)
        sorting->bucketed[sorting->ends[sorting->buckets[i]]++] = sorting->items[i];
}

static void sort_bucket(void *context, UNUSED unsigned worker, size_t bucket)
{
    struct sorting *sorting = context;
    size_t start = bucket ? sorting->ends[bucket - 1] : 0, count = sorting->ends[bucket] - start;
    sort_alone(sorting, memcpy(sorting->items + start, sorting->bucketed + start, count * sizeof *sorting->items),
               count);
}

void parallel_sort(unsigned workers, struct sort_item *items, size_t count, tie_breaker *break_tie, const void *context)
{
    struct sorting sorting = {break_tie, context, items,
                              parallel_parts(workers * BUCKETS_PER_WORKER, count, FEWEST_IN_BUCKET)};
    if (workers == 1 || sorting.bucket_count == 1) {
        sort_alone(&sorting, items, count);
        return;
    }
    size_t sample_count = sorting.bucket_count * SAMPLES_PER_BUCKET;
    sorting.samples = xcalloc(sample_count, sizeof *items);
    sorting.buckets = xreallocarray(NULL, count, sizeof *sorting.buckets);
    sorting.bucketed = xreallocarray(NULL, count, sizeof *items);
    sorting.ends = xcalloc(sorting.bucket_count + 1, sizeof *sorting.ends);
    for (size_t i = 0; i < sample_count; i++)
        sorting.samples[i] = items[parallel_part_start(count, sample_count, i)];
    sort_alone(&sorting, sorting.samples, sample_count);
    parallel_ranges(workers, count, choose_buckets, &sorting);
    fill_buckets(&sorting, count);
    parallel_for(workers, sorting.bucket_count, sort_bucket, &sorting);
    free(sorting.samples);
    free(sorting.buckets);
    free(sorting.bucketed);
    free(sorting.ends);
}
