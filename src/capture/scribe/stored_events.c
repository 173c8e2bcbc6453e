#include "capture/scribe/stored_events.h"

#include "capture/waiting/event.h"
#include "perfdata/encode_sample.h"
#include "perfdata/marks.h"

bool event_is_unwound(const struct sampling *sampling, const struct event *opened)
{
    return sampling_unwinds(sampling) && opened->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

struct recording *stored_events(const struct recording *opened, const struct sampling *sampling,
                                const struct event_list *events)
{
    struct recording *recording = recording_new();
    vec_foreach (item, &opened->events) {
        const struct event *original = *item;
        union event_attr whole = original->whole_attr;
        /* No record depends on it, and perf before 6.0 would refuse the file. */
        whole.attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        if (events->events.items[original->index].probe)
            whole.attr.config1 = 0; /* a pointer */
        if (event_is_unwound(sampling, original))
            attr_drop_user_stack(&whole.attr, sampling->options->user_registers);
        bool is_waiting = waiting_is_event(original);
        if (is_waiting)
            waiting_attr_for_file(&whole.attr);
        struct event *event = recording_add_event(recording, &whole.attr);
        recording_name_event(recording, event, is_waiting ? WAITING_EVENT_NAME : original->name);
        event->leader = recording->events.items[original->leader->index];
        event->group_size = original->group_size;
        event->group_name = original->group_name;
        vec_foreach (id, &original->ids)
            recording_add_event_id(recording, event, *id);
    }
    return recording;
}

bool events_sample_kernel(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if (!(*event)->attr.exclude_kernel || (*event)->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL)
            return true;
    return false;
}
