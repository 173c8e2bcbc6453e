#include "perfdata/describe.h"

#include "perfdata/features.h"
#include "perfdata/format.h"
#include "perfdata/swap.h"

enum {
    BUILD_ID_FIELD_SIZE = 24
};

void read_attr(struct cursor *in, uint64_t size, union event_attr *out)
{
    memset(out, 0, sizeof *out);
    const void *bytes = cursor_bytes(in, size);
    if (!bytes)
        return;
    memcpy(out, bytes, min_u64(size, sizeof *out));
    if (in->swapped)
        swap_attr(out);
}

void read_build_id(struct recording *recording, uint16_t misc, struct cursor *in)
{
    struct build_id_entry entry = {.cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK};
    entry.pid = (int32_t)cursor_u32(in);
    const uint8_t *id = cursor_bytes(in, BUILD_ID_FIELD_SIZE);
    const char *path = cursor_string(in);
    if (in->failed)
        return;
    entry.id = build_id_from(id, misc & BUILD_ID_HAS_SIZE ? id[BUILD_ID_MAX] : BUILD_ID_MAX);
    entry.path = arena_strdup(&recording->arena, path);
    vec_push(&recording->build_ids, entry);
}

void name_tracepoint(struct recording *recording, uint64_t config, const char *name)
{
    vec_foreach (item, &recording->events) {
        struct event *event = *item;
        if (!event->is_named && event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config)
            recording_name_event(recording, event, name);
    }
}

void read_event_type(struct recording *recording, struct cursor *in)
{
    uint64_t config = cursor_u64(in);
    AUTO_FREE char *name = xstrndup((const char *)in->at, cursor_left(in));
    if (*name)
        name_tracepoint(recording, config, name);
}

static void read_attr_record(struct recording *recording, struct cursor *in)
{
    struct cursor ahead = *in;
    cursor_u32(&ahead);
    union event_attr attr;
    read_attr(in, max_u64(cursor_u32(&ahead), PERF_ATTR_SIZE_VER0), &attr);
    if (in->failed)
        return;
    struct event *event = recording_add_event(recording, &attr.attr);
    while (cursor_left(in) >= sizeof(uint64_t))
        recording_add_event_id(recording, event, cursor_u64(in));
}

static void read_event_update(struct recording *recording, struct cursor *in)
{
    uint64_t kind = cursor_u64(in);
    struct event *event = recording_event_by_id(recording, cursor_u64(in));
    if (!event)
        return;
    if (kind == UPDATE_SCALE) {
        uint64_t bits = cursor_u64(in);
        if (!in->failed)
            memcpy(&event->scale, &bits, sizeof bits);
    } else if (kind == UPDATE_UNIT) {
        event->unit = arena_strdup(&recording->arena, cursor_string(in));
    } else if (kind == UPDATE_NAME) {
        const char *name = cursor_string(in);
        if (*name && (!event->is_named || strcmp(name, event->name) != 0))
            recording_name_event(recording, event, name);
    }
}

/* Newer writers add a second array, for guests. */
static void read_id_index(struct recording *recording, struct cursor *in)
{
    uint64_t count = cursor_u64(in);
    struct cursor entries = *in;
    if (!cursor_array(in, count, 4 * sizeof(uint64_t)))
        return;
    bool has_guests = cursor_left(in) >= count * 2 * sizeof(uint64_t);
    for (uint64_t i = 0; i < count; i++) {
        struct event_place place = {.id = cursor_u64(&entries), .vcpu = -1};
        place.ring = cursor_u64(&entries);
        place.cpu = (int64_t)cursor_u64(&entries);
        place.tid = (int64_t)cursor_u64(&entries);
        if (has_guests) {
            place.machine_pid = (int64_t)cursor_u64(in);
            place.vcpu = (int64_t)cursor_u64(in);
        }
        vec_push(&recording->event_places, place);
    }
}

struct error *read_streamed_feature(struct recording *recording, uint64_t feature, const uint8_t *bytes, size_t size)
{
    /* A pipe's features end with an empty one, numbered one past the last that its writer knew. */
    bool may_be_empty = feature == FEATURE_BRANCH_STACK || feature == FEATURE_STAT;
    if (feature >= FEATURE_BITS || (!size && !may_be_empty) || features_has(recording->features, (unsigned)feature))
        return NULL;
    struct cursor in = cursor_over(size ? arena_copy(&recording->arena, bytes, size) : NULL, size);
    in.swapped = recording->is_swapped;
    return feature_read(recording, (unsigned)feature, &in);
}

struct error *describe_from_record(struct recording *recording, const struct record *record, const uint8_t *payload,
                                   size_t payload_size)
{
    struct cursor in = record_body(record);
    switch (record->type) {
    case RECORD_ATTR:
        if (recording->is_pipe_format)
            read_attr_record(recording, &in);
        break;
    case RECORD_EVENT_TYPE:
        read_event_type(recording, &in);
        break;
    case RECORD_EVENT_UPDATE:
        read_event_update(recording, &in);
        break;
    case RECORD_ID_INDEX:
        read_id_index(recording, &in);
        break;
    case RECORD_BUILD_ID:
        if (!features_has(recording->features, FEATURE_BUILD_ID))
            read_build_id(recording, record->misc, &in);
        break;
    case RECORD_TRACING_DATA:
        return read_streamed_feature(recording, FEATURE_TRACING_DATA, payload, payload_size);
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&in);
        return read_streamed_feature(recording, feature, in.at, cursor_left(&in));
    }
    default:
        return NULL;
    }
    if (!in.failed)
        return NULL;
    return error_new("a damaged %s record", record_type_name(record->type));
}
