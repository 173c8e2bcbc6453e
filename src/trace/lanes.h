/* The decoders of all buffers, run ahead on all cores by a bounded amount, and their records merged by time. */
#pragma once

#include "trace/contents.h"
#include "trace/sink.h"

struct trace_lanes;

/* The arguments must outlive it. Free it even after a failure. */
MUST_USE struct error *trace_lanes_new(const struct trace_kind *kind, const struct trace_contents *contents,
                                       const struct trace_setup *setup, const struct trace_events *events,
                                       struct trace_lanes **out);
void trace_lanes_free(struct trace_lanes *lanes);

/* Takes the next record if its time is below the limit, and gives NULL otherwise. It is valid until the next call.
 * For a timeless trace, the time is the buffer's anchor: trace/context.h. */
const uint8_t *trace_lanes_take(struct trace_lanes *lanes, uint64_t limit);
