/* Follows each thread's calls and returns through the merged branches of all buffers.
 * That gives branches their depth, and other samples their call chain. */
#pragma once

#include "trace/events.h"

/* A zeroed one may be freed. */
struct call_follower {
    const struct recording *recording;
    const struct event *branches;
    uint32_t shown_flags; /* a branch with none of these is dropped */
    uint32_t callchain_size, added_callchain_size;
    bool keeps_detail;
    VEC(struct call_stack) stacks;
    struct map by_thread;       /* a place in `stacks`, plus one */
    struct map extended_events; /* by index: those of the recording's own that gain a call chain */
};

/* Widens the options, so that the decoders give all calls and returns, and for G the recording's events. */
void call_follower_start(struct call_follower *follower, struct recording *recording, const struct trace_events *events,
                         struct trace_options *options);
void call_follower_free(struct call_follower *follower);

/* Appends a sample from a trace_sink, completed, unless only the wider options asked for it. */
void call_follower_pass(struct call_follower *follower, const struct record *sample, struct output *out);

/* Appends one of the recording's own samples, with a call chain if its event has gained one. */
void call_follower_pass_ordinary(struct call_follower *follower, const struct record *sample, struct output *out);
