/* Divides a recording into batches, whose differences show how much a share varies by itself.
 * They are the runs of a command that was run again and again, or else stretches of time with equally many samples. */
#pragma once

#include "base/map.h"
#include "view/diff/portion.h"
#include "view/diff/series.h"

struct batching {
    size_t count;            /* at most BATCH_COUNT */
    double *slice_starts;    /* where among the batches each slice begins, and then where the last one ends */
    struct map batch_by_pid; /* of the runs; plus one */
};

void batching_init(struct batching *batching, const portion_list *portions);
void batching_free(struct batching *batching);

/* Adds one of those portions to a series. */
void batching_add(const struct batching *batching, const struct portion *portion, struct series *series);
