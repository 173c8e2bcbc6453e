/* All of a recording that holds a trace: the pieces of each buffer, and the other records in time order. */
#pragma once

#include "perfdata/reader.h"
#include "trace/decoder.h"

struct ordinary_record {
    uint64_t time; /* 0 if the recording has no order in time */
    uint64_t number;
    const uint8_t *bytes;
};

struct stored_buffer {
    struct trace_buffer buffer;
    VEC(struct trace_piece) pieces;
};

/* A zeroed one is empty. */
struct trace_contents {
    block_list blocks;
    bool has_trace;
    uint32_t kind;
    VEC(uint64_t) info;

    VEC(struct ordinary_record) records;
    VEC(struct stored_buffer) buffers; /* by their numbers */
};

/* Reads until it is known whether there is a trace, and of which kind. */
MUST_USE struct error *trace_contents_peek(struct trace_contents *contents, struct reader *reader);

MUST_USE struct error *trace_contents_read_rest(struct trace_contents *contents, struct reader *reader);
void trace_contents_free(struct trace_contents *contents);

/* Whether it is an AUX record that says that the trace was cut. If so, gives the offset at which. */
bool record_tells_of_cut(const struct record *record, uint64_t *offset);

/* The time by which a record is sorted, or 0 for one that keeps its place. */
uint64_t record_order_time(const struct recording *recording, const struct record *record);

/* The thread, CPU and time of a kernel record, as far as they can be read. */
struct sample_fields record_origin(const struct recording *recording, const struct record *record);
