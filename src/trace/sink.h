/* Turns what a decoder finds into records, and holds them until their turn comes. */
#pragma once

#include "trace/events.h"

enum {
    TRACE_ERROR_TYPE = 1,
    TRACE_LOG_TYPE = 0x676f6c, /* of an AUXTRACE_ERROR record that is a line of the log, whose text follows this */
    SAMPLE_MISC_HAS_DETAIL = 1 << 12 /* the SAMPLE ends with a trace_detail */
};

/* Set the first five members, and zero the rest. */
struct trace_sink {
    const struct trace_options *options;
    const struct trace_events *events;
    size_t capacity;
    uint32_t stretch, stretch_step; /* see trace_detail: a gap adds the step */

    struct output queue; /* each record after the time by which it is ordered */
    uint64_t time;       /* the latest of those */
    bool is_ordered_by_decoder;
};

/* An AUXTRACE_ERROR record, unless the options hide the error. */
void encode_trace_error(struct output *out, const struct trace_options *options, const struct trace_error *error);

/* The line of the log that the record holds, or NULL. */
const char *trace_log_line(const struct record *record);

/* Zeroes for a sample that does not come from a trace. */
static inline struct trace_detail trace_detail_of(const struct record *sample)
{
    struct trace_detail detail = {0};
    if (sample->misc & SAMPLE_MISC_HAS_DETAIL && sample->size >= sizeof detail)
        memcpy(&detail, sample->bytes + sample->size - sizeof detail, sizeof detail);
    if (detail.instruction_size > LONGEST_INSTRUCTION)
        detail.instruction_size = 0;
    return detail;
}
