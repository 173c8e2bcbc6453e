/* What a recording says about itself: its events and its header features. All numbers are in host byte order. */
#pragma once

#include <linux/perf_event.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/build_id.h"
#include "base/map.h"
#include "base/vec.h"

/* An attribute with room for fields newer than this machine's kernel headers. Zero past attr.size. */
union event_attr {
    struct perf_event_attr attr;
    uint64_t words[32];
};

struct event {
    union {
        struct perf_event_attr attr;
        union event_attr whole_attr;
    };
    uint32_t index;   /* in recording.events */
    const char *name; /* as perf prints it; made from the attribute where the file has none */
    VEC(uint64_t) ids;
    struct event *leader;   /* itself when it is in no group */
    uint32_t group_size;    /* of a leader, itself included */
    const char *group_name; /* of a leader, or NULL */
    uint8_t time_offset;    /* of the time in a SAMPLE record, from its header; 0 if it has none */
};

struct build_id_entry {
    const char *path;
    struct build_id id;
    int32_t pid;
    uint8_t cpumode;
};

struct recording {
    VEC(struct event *) events; /* an event never moves */
    struct map event_by_id;
    VEC(struct build_id_entry) build_ids;

    /* NULL where the file does not say. */
    const char *hostname, *os_release, *perf_version, *arch_name;
    enum arch arch; /* the host's where the file does not say */

    bool is_pipe_format;
    bool has_time_order; /* every kernel record carries a time; without that, file order is the order */

    struct features *features; /* the rest of the header: perfdata/features.h */
    struct arena arena;
};

/* The event that owns an id, or NULL. */
static inline struct event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
    return map_get(&recording->event_by_id, id).pointer;
}
