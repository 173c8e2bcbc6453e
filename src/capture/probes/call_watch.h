/* A probe on the entry and one on the return of a function, and the timer that they feed. */
#pragma once

#include "capture/probes/call_timer.h"

struct call_watch_options {
    const char *file; /* NULL for the kernel */
    const char *function;
    const struct target *target;
    int32_t command_pid;
    bool no_inherit;
    const struct notifier *notifier;
};

/* It must not move once it is open. */
struct call_watch {
    struct event_list events;
    struct probe_stream *stream;
    struct call_timer timer;
};

/* Fills a zeroed watch, which is to be closed even after a failure. It is on, or for a command starts at the exec. */
MUST_USE struct error *call_watch_open(struct call_watch *watch, const struct call_watch_options *options,
                                       struct call_times *times);

/* Due every PROBE_DRAIN_INTERVAL_MS. */
void call_watch_drain(struct call_watch *watch);

/* Completes the times. Returns the number of records that were lost. */
uint64_t call_watch_stop(struct call_watch *watch);

/* Fit for CLEANUP(call_watch_close). */
void call_watch_close(struct call_watch *watch);
