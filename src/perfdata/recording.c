#include "perfdata/recording.h"

#include "base/disarmed.h"
#include "base/text.h"
#include "perfdata/event_name.h"
#include "perfdata/features.h"

struct recording *recording_new(void)
{
    struct recording *recording = xcalloc(1, sizeof *recording);
    recording->features = arena_new(&recording->arena, struct features);
    recording->arch = ARCH_HOST;
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    vec_foreach (event, &recording->events)
        vec_free(&(*event)->ids);
    vec_free(&recording->events);
    map_free(&recording->event_by_id);
    vec_free(&recording->build_ids);
    vec_free(&recording->event_places);
    features_free(recording->features);
    arena_free(&recording->arena);
    free(recording);
}

/* Takes eight more bytes for a field that is present, and returns its offset. */
static uint8_t place_field(uint64_t *fields, uint64_t field, uint8_t *next)
{
    if (!(*fields & field))
        return 0;
    *fields &= ~field;
    *next += sizeof(uint64_t);
    return *next - sizeof(uint64_t);
}

static void lay_out_sample(struct event *event)
{
    struct sample_layout *layout = &event->layout;
    uint64_t fields = event->attr.sample_type;
    uint8_t next = sizeof(struct perf_event_header);
    uint8_t identifier = place_field(&fields, PERF_SAMPLE_IDENTIFIER, &next);
    layout->ip = place_field(&fields, PERF_SAMPLE_IP, &next);
    layout->tid = place_field(&fields, PERF_SAMPLE_TID, &next);
    event->time_offset = place_field(&fields, PERF_SAMPLE_TIME, &next);
    layout->addr = place_field(&fields, PERF_SAMPLE_ADDR, &next);
    uint8_t id = place_field(&fields, PERF_SAMPLE_ID, &next);
    layout->id = identifier ? identifier : id;
    layout->stream_id = place_field(&fields, PERF_SAMPLE_STREAM_ID, &next);
    layout->cpu = place_field(&fields, PERF_SAMPLE_CPU, &next);
    layout->period = place_field(&fields, PERF_SAMPLE_PERIOD, &next);
    layout->fixed_size = next;
    layout->later_fields = fields;
}

/* From the last field to the first. */
static void lay_out_trailer(struct event *event)
{
    struct sample_layout *layout = &event->layout;
    uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type : 0;
    uint8_t next = sizeof(uint64_t);
    uint8_t identifier = place_field(&fields, PERF_SAMPLE_IDENTIFIER, &next);
    place_field(&fields, PERF_SAMPLE_CPU, &next);
    place_field(&fields, PERF_SAMPLE_STREAM_ID, &next);
    uint8_t id = place_field(&fields, PERF_SAMPLE_ID, &next);
    layout->trailer_id = identifier ? identifier : id;
    layout->trailer_time = place_field(&fields, PERF_SAMPLE_TIME, &next);
    place_field(&fields, PERF_SAMPLE_TID, &next);
    layout->trailer_size = next - sizeof(uint64_t);
}

void event_compute_layout(struct event *event)
{
    lay_out_sample(event);
    lay_out_trailer(event);
}

struct event *recording_add_event(struct recording *recording, const struct perf_event_attr *attr)
{
    struct event *event = arena_new(&recording->arena, struct event);
    memcpy(&event->whole_attr, attr, min_u64(max_u64(attr->size, PERF_ATTR_SIZE_VER0), sizeof event->whole_attr));
    event->index = (uint32_t)recording->events.count;
    event->name = event_name_from_attr(&event->attr, &recording->arena);
    event->leader = event;
    event->group_size = 1;
    event->scale = 1;
    event_compute_layout(event);
    recording->has_time_order = event->layout.trailer_time && (event->index == 0 || recording->has_time_order);
    vec_push(&recording->events, event);
    return event;
}

void recording_add_event_id(struct recording *recording, struct event *event, uint64_t id)
{
    vec_push(&event->ids, id);
    map_set_pointer(&recording->event_by_id, id, event);
}

void recording_name_event(struct recording *recording, struct event *event, const char *name)
{
    event->name = text_disarmed(arena_strdup(&recording->arena, name));
    event->is_named = true;
}

void recording_set_arch(struct recording *recording, const char *name)
{
    recording->arch_name = arena_strdup(&recording->arena, name);
    recording->arch = arch_by_name(name);
}
