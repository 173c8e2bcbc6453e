/* One measurement from start to end: runs the command, follows the clock and the control channel, reads the counters.
 */
#pragma once

#include "capture/control.h"
#include "capture/counting/counting.h"
#include "capture/workload.h"

#define DELAY_UNTIL_ENABLED (-1)

/* Valid during the call that is given it. */
struct counting_moment {
    const struct counting *counting;
    uint64_t elapsed_ns;             /* since the delay ended */
    const struct workload *workload; /* at the end of a run that had a command; else NULL */
    bool was_interrupted;
};

struct counting_listener {
    struct error *(*interval)(void *context, const struct counting_moment *moment);
    struct error *(*end)(void *context, const struct counting_moment *moment);
    void (*switched)(void *context, const char *event_name, bool on); /* the name is NULL for all events */
    void *context;
};

/* A time or a count of zero is no limit. */
struct counting_schedule {
    int64_t delay_ms; /* or DELAY_UNTIL_ENABLED */
    uint64_t interval_ms, interval_count, timeout_ms;
};

struct counting_request {
    struct counting_options counters;
    struct counting_schedule schedule;
    char *const *command; /* or NULL */
    struct control *control;
    const struct signals *signals;
    const struct notifier *notifier;
    struct counting_listener listener;
};

/* Ends with the command; without one, with the tasks; or sooner on a signal, a limit of the schedule or "stop".
 * The command does not outlive it. */
MUST_USE struct error *counting_run(const struct counting_request *request);
