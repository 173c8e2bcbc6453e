/* Samples without a stack, resolved a batch at a time into the few facts that most lines of text need. That spares
 * their decoding, and lets the cache misses of one overlap with those of the others. */
#pragma once

#include "perfdata/recording.h"

enum {
    BRIEF_BATCH_SIZE = 32
};

/* As in struct sample. */
struct brief {
    const struct event *event; /* NULL if the record must go through resolver_visit */
    const char *comm;
    uint64_t ip, time, period;
    int32_t pid, tid, cpu;
    uint32_t leaf_id;
};

/* A record of a chunk, and the time by which it is ordered. */
struct timed_record {
    uint64_t time;
    const uint8_t *bytes;
    const struct chunk *chunk;
};

static inline bool event_may_be_brief(const struct event *event)
{
    return event->layout.ip && event->layout.tid && event->time_offset && !event->layout.later_fields;
}

struct profile;
struct resolver;

/* The frame with that id. */
const struct frame *brief_frame(const struct profile *profile, uint32_t id);

/* Fills a brief for each record of a batch, and counts those that are usable among the resolver's totals. */
void resolver_make_briefs(struct resolver *resolver, const struct timed_record *records, size_t count,
                          struct brief *briefs);
