/* One run of a shell command, with nothing to read and its output kept aside, and what it cost. */
#pragma once

#include "base/output.h"
#include "capture/counting/counting.h"
#include "capture/workload.h"

/* Start it zeroed. */
struct timed_run {
    struct workload workload; /* its status, CPU time and peak memory */
    uint64_t wall_ns;
    struct counting counting;
    struct output output; /* the end of what it wrote to either stream */
    bool was_interrupted;
};

/* That the command fails is no error. The run must be freed even after a failure. */
MUST_USE struct error *timed_run(struct timed_run *run, const char *command, const struct counting_options *counters,
                                 const struct signals *signals);

/* Fit for CLEANUP(timed_run_free). */
void timed_run_free(struct timed_run *run);
