/* Times every call of one function, in a command, in running tasks or on whole CPUs. */
#pragma once

#include "capture/probes/call_timer.h"
#include "capture/probes/probe_cost.h"

struct latency_options {
    const char *file; /* NULL for the kernel */
    const char *function;
    struct target_options target;
    bool no_inherit;
    char *const *command; /* ends with NULL; may be empty where there is a target */
    const struct notifier *notifier;
};

struct latency_result {
    struct call_times times;
    size_t function_count; /* that have the name */
    uint64_t lost_records;
    struct probe_cost cost; /* zero if it could not be measured */
    int status;             /* the command's */
};

/* Fills a zeroed result. Returns when the command or the tasks have ended, or on SIGINT, SIGTERM or SIGHUP. */
MUST_USE struct error *latency_run(const struct latency_options *options, struct latency_result *result);
