/* The events that the tool measures itself: duration_time, user_time and system_time. */
#pragma once

#include "capture/counting/counting.h"
#include "capture/workload.h"

typedef VEC(struct cpu_time) cpu_times;

/* A zeroed one measures no CPU time. */
struct tool_times {
    const struct workload *command; /* if that is the target */
    struct cpu_watch tasks;
    cpu_times cpus_at_start; /* indexed by CPU */
};

/* Does nothing unless an event needs CPU time. The workload must outlive the times. */
void tool_times_start(struct tool_times *times, const struct counting_options *options,
                      const struct workload *workload);

/* Sets the meters of those events. */
void tool_times_read(struct tool_times *times, struct counting *counting, uint64_t elapsed_ns);

void tool_times_free(struct tool_times *times);
