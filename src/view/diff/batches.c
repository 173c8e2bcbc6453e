#include "view/diff/batches.h"

#include <math.h>

#include "view/diff/slice.h"

enum {
    LEAST_RUNS = 5,
    RUN_SIZE_FACTOR = 3 /* a process with so many times fewer samples than the largest is only a helper */
};

/* The part of the samples that runs must hold. */
#define LEAST_RUNS_SHARE 0.8

struct process {
    uint64_t samples;
    uint32_t pid, first_slice, last_slice;
};

typedef VEC(struct process) process_list;

static void list_processes(const portion_list *portions, process_list *processes)
{
    CLEANUP(map_free) struct map place_by_pid = {0};
    vec_foreach (portion, portions) {
        uint64_t place = map_get(&place_by_pid, portion->pid).number;
        if (!place || place > processes->count) {
            vec_push(processes, (struct process){.pid = portion->pid, .first_slice = portion->slice});
            place = processes->count;
            map_set_number(&place_by_pid, portion->pid, place);
        }
        struct process *process = &processes->items[place - 1];
        process->samples += portion->samples;
        process->first_slice = (uint32_t)min_u64(process->first_slice, portion->slice);
        process->last_slice = (uint32_t)max_u64(process->last_slice, portion->slice);
    }
}

static int compare_lifetimes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    int order = compare_u64(a->first_slice, b->first_slice);
    order = order ? order : compare_u64(a->last_slice, b->last_slice);
    return order ? order : compare_u64(a->pid, b->pid);
}

/* Leaves the large processes, in order. They are runs if they follow one another and are nearly all that there is. */
static bool keep_runs(process_list *processes)
{
    uint64_t largest = 0;
    double surplus = 0;
    vec_foreach (process, processes) {
        largest = max_u64(largest, process->samples);
        surplus -= LEAST_RUNS_SHARE * (double)process->samples;
    }
    size_t kept = 0;
    vec_foreach (process, processes) {
        if (process->samples > largest / RUN_SIZE_FACTOR) {
            surplus += (double)process->samples;
            processes->items[kept++] = *process;
        }
    }
    processes->count = kept;
    vec_sort(processes, compare_lifetimes);
    for (size_t i = 1; i < kept; i++)
        if (processes->items[i].first_slice < processes->items[i - 1].last_slice)
            return false;
    return kept >= LEAST_RUNS && surplus >= 0;
}

static void find_runs(struct batching *batching, const portion_list *portions)
{
    AUTO_VEC process_list runs = {0};
    list_processes(portions, &runs);
    if (!keep_runs(&runs))
        return;
    batching->count = min_u64(runs.count, BATCH_COUNT);
    for (size_t i = 0; i < runs.count; i++)
        map_set_number(&batching->batch_by_pid, runs.items[i].pid, i * batching->count / runs.count + 1);
}

void batching_init(struct batching *batching, const portion_list *portions)
{
    double *starts = xcalloc(SLICE_COUNT + 1, sizeof *starts);
    *batching = (struct batching){BATCH_COUNT, starts};
    find_runs(batching, portions);
    vec_foreach (portion, portions)
        starts[portion->slice + 1] += (double)portion->samples;
    for (size_t slice = 0; slice < SLICE_COUNT; slice++)
        starts[slice + 1] += starts[slice];
    double scale = (double)batching->count / (starts[SLICE_COUNT] + 1);
    for (size_t slice = 0; slice <= SLICE_COUNT; slice++)
        starts[slice] *= scale;
}

void batching_free(struct batching *batching)
{
    free(TAKE(batching->slice_starts));
    map_free(&batching->batch_by_pid);
}

/* A slice reaches from one batch to another, as numbers with fractions. Without times, one slice fills them all. */
static void spread(struct series *series, double weight, double from, double to)
{
    for (size_t batch = (size_t)from; to > from && batch < BATCH_COUNT && (double)batch < to; batch++) {
        double overlap = fmin(to, (double)batch + 1) - fmax(from, (double)batch);
        series->batches[batch] += (float)(weight * overlap / (to - from));
    }
}

void batching_add(const struct batching *batching, const struct portion *portion, struct series *series)
{
    double weight = (double)portion->weight;
    series->weight += weight;
    series->samples += (double)portion->samples;
    series->squares += weight * weight / (double)max_u64(portion->samples, 1);
    uint64_t run = map_get(&batching->batch_by_pid, portion->pid).number;
    if (run)
        series->batches[run - 1] += (float)weight;
    else
        spread(series, weight, batching->slice_starts[portion->slice], batching->slice_starts[portion->slice + 1]);
}
