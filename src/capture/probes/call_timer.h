/* Pairs the entries of calls with their returns. A pair has one thread and one place on the stack, so a call that is
 * left by longjmp, or whose return the kernel missed, is never timed by another call's return. */
#pragma once

#include "base/durations.h"
#include "base/map.h"
#include "capture/probes/probe_stream.h"

/* The kernel watches no more returns than this in one thread. */
#define CALL_DEPTH_LIMIT 64

/* Each call that was seen to begin is either timed, or counted under one reason why not. */
struct call_times {
    uint64_t calls;
    uint64_t too_deep;   /* they began inside CALL_DEPTH_LIMIT others */
    uint64_t unreturned; /* no return was seen, though no record was lost */
    uint64_t in_flight;  /* no return had been seen when their thread or the measurement ended */
    uint64_t near_loss;
    uint64_t stray_returns; /* of calls that were not seen to begin in that thread */
    struct durations durations;
};

/* Set the first three fields of a zeroed one. */
struct call_timer {
    struct call_times *times;
    size_t place_count; /* that many events are entries, and then come their returns in the same order */
    bool is_kernel;
    struct map threads; /* those that have made a call, and have not ended */
};

struct probe_listener call_timer_listener(struct call_timer *timer);

/* Counts what is in flight, and frees the timer's memory. */
void call_timer_finish(struct call_timer *timer);
