/* The latest branches of each thread in a buffer, for `l`. */
#pragma once

#include "base/map.h"
#include "trace/decoder.h"

struct pt_history {
    const struct trace_buffer *buffer;
    struct map threads;
    struct pt_thread_history *current;
};

/* Makes it the one that the others speak of. One that has been on another CPU meanwhile starts afresh. */
void pt_history_select(struct pt_history *history, const struct trace_thread *running);

void pt_history_add(struct pt_history *history, const struct trace_sample *branch);

/* Gives the sample its branch stack, which is valid until the next call. */
void pt_history_attach(struct pt_history *history, struct trace_sample *sample);

/* Leaves it empty and usable. */
void pt_history_clear(struct pt_history *history);
