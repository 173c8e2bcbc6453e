/* The buffers of a hardware trace, one for each CPU or for each thread. Each has a small ring of its own for the
 * kernel's AUX and ITRACE_START records, since an AUX area must belong to the event that fills it. */
#pragma once

#include "capture/sampling/batch.h"
#include "capture/trace/aux_area.h"
#include "capture/trace/aux_plan.h"

struct aux_buffer {
    struct aux_area area;
    int32_t tid;    /* of its first counter, or -1 */
    VEC(int) feeds; /* the descriptors of the counters that write into it */
};

/* Zeroed, or with a plan of no kind, it does nothing. */
struct aux_buffers {
    struct aux_plan plan;
    ring_set rings;
    VEC(struct aux_buffer) buffers; /* indexed as the rings are */
    bool is_off;                    /* by the user's wish, or for good */
    bool wants_snapshot;            /* at the next drain */
};

/* Gives a counter of a trace event, which is not yet enabled, a buffer or a share in its CPU's.
 * The descriptor stays the caller's, and must stay open. */
MUST_USE struct error *aux_buffers_connect(struct aux_buffers *aux, int fd, struct event_scope scope);

/* The plan stays. */
void aux_buffers_close(struct aux_buffers *aux);

/* Appends the TIME_CONV and AUXTRACE_INFO records that a file must have before any trace. Any thread may call it. */
void aux_buffers_describe(const struct aux_buffers *aux, struct output *out);

/* Moves in the rings' records, and the new trace or a snapshot that is wanted. */
void aux_buffers_drain(struct aux_buffers *aux, struct batch *batch, const struct recording *events);
