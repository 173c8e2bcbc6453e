/* Records that were taken out of the rings, so that the kernel has its room back before the slow work begins. */
#pragma once

#include "base/output.h"
#include "capture/ring.h"
#include "perfdata/recording.h"

struct batch_entry {
    uint64_t time;
    size_t offset; /* in the batch's bytes */
    const struct event *event;
};

/* An AUXTRACE record, which the trace follows. */
struct batch_trace {
    size_t offset; /* in the batch's bytes */
    size_t payload_size;
};

/* A zeroed one is empty. */
struct batch {
    struct output bytes;
    VEC(struct batch_entry) entries;
    VEC(struct batch_trace) traces;
    bool has_mappings;
    bool ends_piece; /* what follows goes into a new file */
};

/* Moves in what the rings hold. With each record comes every record of any CPU that led up to it, such as the
 * mapping of a sample's code. A stack copy keeps only the part that the kernel filled. */
void batch_drain(struct batch *batch, ring_set *rings, const struct recording *events);

/* By time. */
void batch_sort(struct batch *batch);

static inline struct record batch_record(const struct batch *batch, const struct batch_entry *entry)
{
    return record_at(batch->bytes.data + entry->offset);
}

/* Keeps a modest amount of memory for the next use, except at the end of a piece. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
