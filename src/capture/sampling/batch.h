/* Records that were taken out of the rings, so that the kernel has its room back before the slow work begins. */
#pragma once

#include "base/output.h"
#include "capture/sampling/ring.h"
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
    unsigned light_uses;
    bool has_mappings;
    bool ends_gap;   /* a CPU went unseen until now, so tasks may have changed without a record */
    bool ends_piece; /* what follows goes into a new file */
};

/* Moves in what the rings hold. With each record comes every record of any CPU that led up to it, such as the
 * mapping of a sample's code. A stack copy keeps only the part that the kernel filled, and that can matter. */
void batch_drain(struct batch *batch, ring_set *rings, const struct recording *events);

/* By time, from that entry on. */
void batch_sort(struct batch *batch, size_t first);

static inline struct record batch_record(const struct batch *batch, const struct batch_entry *entry)
{
    return record_at(batch->bytes.data + entry->offset);
}

/* Has the processor fetch the start of that record. Unwinding hops through it, and would wait for memory at each frame.
 */
void batch_prefetch(const struct batch *batch, const struct batch_entry *entry);

/* Keeps the memory for the next use while that much is being used, except at the end of a piece. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
