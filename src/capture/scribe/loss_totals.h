/* A LOST record comes with the next record that fits, so the last loss may have had none. Like perf, sear ends a file
 * with the whole loss of each counter in a LOST_SAMPLES record. Where the kernel does not count that, sear
 * makes it write the last LOST records. */
#pragma once

#include "base/output.h"
#include "capture/sampling/counters.h"

/* A zeroed one has told of none. Its owner frees the vector. */
struct loss_totals {
    VEC(uint64_t) by_counter;
    uint64_t sum;
};

/* For the last batch, once the counters are stopped and the rings drained. */
void loss_add_untold(const struct counters *counters, ring_set *rings, struct batch *batch);

/* Appends the records for what was lost since the last call. The recording is as the file has it. */
void loss_totals_write(struct loss_totals *totals, const struct counters *counters, const struct recording *recording,
                       uint64_t time, struct output *out);
