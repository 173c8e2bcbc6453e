#include "capture/scribe/overlap.h"

void overlap_filter_init(struct overlap_filter *filter, const struct counters *counters)
{
    *filter = (struct overlap_filter){0};
    if (!counters->may_overlap)
        return;
    vec_foreach (counter, &counters->all) {
        uint64_t job = counter->ring * counters->recording->events.count + counter->event + 1;
        map_set_number(&filter->job_by_id, counter->id, job);
        filter->last_job = max_u64(filter->last_job, job);
    }
}

void overlap_filter_free(struct overlap_filter *filter)
{
    map_free(&filter->job_by_id);
    map_free(&filter->id_by_thread);
}

static uint64_t thread_key(int32_t tid, uint64_t job)
{
    return job << 32 | (uint32_t)tid;
}

bool overlap_filter_admits(struct overlap_filter *filter, int32_t tid, uint64_t id)
{
    uint64_t job = map_get(&filter->job_by_id, id).number;
    if (!job)
        return true;
    uint64_t first_id = map_get(&filter->id_by_thread, thread_key(tid, job)).number;
    if (!first_id)
        map_set_number(&filter->id_by_thread, thread_key(tid, job), id);
    return !first_id || first_id == id;
}

void overlap_filter_forget(struct overlap_filter *filter, int32_t tid)
{
    for (uint64_t job = 1; job <= filter->last_job; job++)
        map_set_number(&filter->id_by_thread, thread_key(tid, job), 0);
}
