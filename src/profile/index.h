/* The first stage: blocks are surveyed, on all cores if they are mapped, and taken in in file order. Sideband goes
 * into the timeline, in time order. Samples stay where they are, in chunks that the workers take.
 *
 * A mapped file is one round. A pipe or a compressed file comes in many, so that little of it is held at once. */
#pragma once

#include <inttypes.h>

#include "profile/profile.h"

/* A record's place in the order of a recording. Records of one time keep the order of the file. */
struct instant {
    uint64_t time, position;
};

#define LAST_INSTANT ((struct instant){UINT64_MAX, UINT64_MAX})

static inline bool instant_before(struct instant a, struct instant b)
{
    return a.time < b.time || (a.time == b.time && a.position < b.position);
}

enum {
    CHUNKS_PER_EVICTION = 4,
    DIGEST_PREFIX_SIZE = sizeof(uint64_t)
};

/* A few consecutive records of a chunk. */
struct span {
    struct instant first, last; /* the earliest and the latest of them */
    uint32_t offset, size, count;
};

struct chunk {
    struct block block;
    uint64_t last_time;
    uint64_t untimed; /* the time given to its records that carry none */
    VEC(struct span) spans;
    size_t known_events;    /* when it was surveyed */
    bool has_large_samples; /* as stack copies make them */

    /* NULL, or the samples without their stack copies, each after its offset in the block. */
    const uint8_t *digest;
    size_t digest_size;

    /* For samples that read counters: how far each counter has advanced since its last sample. */
    struct map advances_by_position; /* a place in `advances`, plus one */
    VEC(uint64_t) advances;

    bool is_from_earlier_round;
    atomic_uint pending_reads; /* for whoever evicts it after the last */
};

struct deferred_callchain {
    uint32_t size;
    uint64_t addresses[];
};

struct pending_record {
    struct instant instant;
    const uint8_t *bytes;
};

/* Start it zeroed but for the first group of fields. */
struct index {
    struct reader *reader;
    const struct recording *recording;
    struct timeline *timeline;
    struct profile_totals *totals;
    const struct notifier *notifier;
    const char *name; /* of the recording, for messages */
    unsigned workers;
    bool with_spans, ignores_time;
    struct arena *digest_memory; /* one for each worker, which the index frees; NULL if no digests are wanted */
    bool is_live;                /* records count in file order, and each block is a round */

    VEC(struct chunk *) chunks; /* in file order */
    uint64_t watermark;         /* the timeline is complete up to this time */
    struct map lost_samples;    /* by the index of their event */
    bool is_finished;

    /* Private. */
    VEC(struct instant) moments; /* of each record in the timeline */
    uint64_t dropped_moments;    /* that came before those */
    VEC(struct pending_record) pending;
    struct arena pending_bytes;
    uint64_t latest_time, latest_time_of_last_round;
    size_t resident_chunks;    /* at the end of `chunks`, whose pages are not evicted yet */
    struct map counter_values; /* the last value plus one, by counter */
    struct map deferred;
    struct arena deferred_bytes;
};

/* Lets go of the chunks that the last round completed, and reads the next round. */
MUST_USE struct error *index_next_round(struct index *index);
void index_free(struct index *index);

/* Evicts neighbouring chunks with few calls, since each call interrupts every core that runs a worker. */
void index_evict(const struct index *index, size_t first, size_t end);

/* Whether the timeline knows all that the chunk's records need. */
static inline bool index_is_complete(const struct index *index, const struct chunk *chunk)
{
    return chunk->last_time <= index->watermark;
}

/* Whether the chunk's records still belong to the events that its survey found: one may be described late. */
static inline bool index_is_current(const struct index *index, const struct chunk *chunk)
{
    return chunk->known_events == index->recording->events.count;
}

static inline bool is_time_stamp(uint64_t stamp)
{
    return stamp && stamp != UINT64_MAX;
}

static inline bool index_orders_by_time(const struct index *index)
{
    return index->recording->has_time_order && !index->ignores_time && !index->is_live;
}

/* The time by which a record with that time stamp is ordered. */
static inline uint64_t index_order_time(const struct index *index, const struct chunk *chunk, uint64_t stamp)
{
    if (!index_orders_by_time(index))
        return 0;
    return is_time_stamp(stamp) ? stamp : chunk->untimed;
}

/* The time stamp of any record, or 0. */
static inline uint64_t index_time_stamp(const struct index *index, const struct record *record)
{
    const struct event *event = record->type < RECORD_FIRST_TOOL_TYPE ? record_event(index->recording, record) : NULL;
    return event ? record_time(event, record) : 0;
}

/* The timeline's moment at an instant, and the instants from `since` up to `until` that share it. */
struct moment {
    uint64_t number;
    struct instant since, until;
};

struct moment index_moment(const struct index *index, struct instant instant);

/* The user part of a call chain that the kernel sent after its sample, or NULL. */
const struct deferred_callchain *index_deferred_callchain(const struct index *index, int32_t tid, uint64_t cookie);

/* Says which record is at fault. Passes NULL through. */
static inline struct error *error_at_record(struct error *error, uint64_t position)
{
    return error_wrap(error, "the record at offset %#" PRIx64, position);
}
