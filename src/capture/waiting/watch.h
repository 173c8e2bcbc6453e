/* Follows the switches as the rings are drained, and reads from /proc what they leave out: the stacks of blocked
 * threads, where the kernel may not sample them, their Python frames, and the time that threads stand in run queues.
 * It looks about once a millisecond, at random moments, and reads no wait twice. See notes.h for the results.
 */
#pragma once

#include "capture/python/watch.h"
#include "capture/sampling/batch.h"

/* All of it must outlive the watch. */
struct waiting_watch_inputs {
    const struct sampling *sampling;
    const struct counters *counters;
    struct python_watch *python; /* or NULL */
    int32_t command_pid;
    const struct notifier *notifier;
};

struct waiting_watch;

/* NULL unless waits are recorded. Call it on the thread that drains, whose timers it makes exact. */
struct waiting_watch *waiting_watch_new(const struct waiting_watch_inputs *inputs);
void waiting_watch_free(struct waiting_watch *watch);

/* As batch_drain, and adds the notes that are due. `is_on` says whether the waiting event is enabled. */
void waiting_watch_drain(struct waiting_watch *watch, struct batch *batch, ring_set *rings, bool is_on);

/* How long the next drain can wait, up to the limit. The watch may be NULL. */
struct timespec waiting_watch_patience(const struct waiting_watch *watch, int limit_ms);
