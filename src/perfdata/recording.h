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

/* Where the fields of fixed size lie in an event's records, in bytes; 0 for one that is absent. */
struct sample_layout {
    uint8_t ip, tid, addr, id, stream_id, cpu, period; /* in a SAMPLE, from its header */
    uint8_t fixed_size;                                /* of a SAMPLE, up to its first field of varying size */
    uint8_t trailer_size;                              /* of the fields that end every other kernel record */
    uint8_t trailer_time, trailer_id;                  /* back from the end of such a record */
    uint64_t later_fields;                             /* the PERF_SAMPLE bits of what follows fixed_size */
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
    struct sample_layout layout;
    const char *unit; /* of its counts, or NULL */
    double scale;     /* turns a count into that unit */
    bool is_named;    /* by the file, and not from the attribute */
};

/* Where the event with an id was opened, as an ID_INDEX record says. */
struct event_place {
    uint64_t id, ring;
    int64_t cpu, tid;          /* -1 for any */
    int64_t machine_pid, vcpu; /* of a guest's event; machine_pid is 0 on the host */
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
    VEC(struct event_place) event_places;

    /* NULL where the file does not say. */
    const char *hostname, *os_release, *perf_version, *arch_name;
    enum arch arch; /* the host's where the file does not say */

    bool is_pipe_format;
    bool is_swapped;     /* its producer had the other byte order, which raw sample data and payloads keep */
    bool has_time_order; /* every kernel record carries a time; without that, file order is the order */

    struct features *features; /* the rest of the header: perfdata/features.h */
    struct arena arena;
};

/* One with no events and no features. */
NEVER_NULL struct recording *recording_new(void);
void recording_free(struct recording *recording);
DEFINE_CLEANUP(struct recording *, recording_free)

/* Copies attr->size bytes of the attribute, as far as they fit, and derives the layout and a name. */
NEVER_NULL struct event *recording_add_event(struct recording *recording, const struct perf_event_attr *attr);
void recording_add_event_id(struct recording *recording, struct event *event, uint64_t id);

/* Both keep a copy of the text. */
void recording_name_event(struct recording *recording, struct event *event, const char *name);
void recording_set_arch(struct recording *recording, const char *name);

/* Derives time_offset and the layout from the attribute, for an event that is made by hand or changed. */
void event_compute_layout(struct event *event);

/* The event that owns an id, or NULL. */
static inline struct event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
    return map_get(&recording->event_by_id, id).pointer;
}
