/* A thread that is born while sear attaches may inherit a counter and get one of its own too, and would then be
 * sampled twice. Of the counters that do one job for a thread, only the first to speak is listened to. */
#pragma once

#include "capture/sampling/counters.h"

/* A zeroed one lets everything through. A job is one event on one CPU. */
struct overlap_filter {
    struct map job_by_id;    /* counted from one */
    struct map id_by_thread; /* keyed by thread and job */
    uint64_t last_job;
};

void overlap_filter_init(struct overlap_filter *filter, const struct counters *counters);
void overlap_filter_free(struct overlap_filter *filter);

bool overlap_filter_admits(struct overlap_filter *filter, int32_t tid, uint64_t id);

/* Call it when a thread ends, since its number will be used again. */
void overlap_filter_forget(struct overlap_filter *filter, int32_t tid);
