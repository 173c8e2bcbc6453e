#include "view/evlist.h"

#include "base/disarmed.h"
#include "events/tracepoint_format.h"
#include "perfdata/event_name.h"
#include "view/attr_text.h"

/* In a pipe, perf names events from their attributes. That is followed where an attribute tells the whole name. */
static void write_name(const struct recording *recording, const struct event *event, struct output *out)
{
    const struct perf_event_attr *attr = &event->attr;
    bool is_generic = (attr->type == PERF_TYPE_HARDWARE && hardware_event(attr->config)) ||
                      (attr->type == PERF_TYPE_SOFTWARE && software_event(attr->config));
    CLEANUP(arena_free) struct arena arena = {0};
    output_disarmed(out, recording->is_pipe_format && is_generic ? event_name_from_attr(attr, &arena) : event->name);
}

static void write_group(const struct recording *recording, const struct event *leader, struct output *out)
{
    bool has_members = leader->group_size > 1;
    if (has_members) {
        if (leader->group_name && !text_equals(leader->group_name, "{anon_group}"))
            output_disarmed(out, leader->group_name);
        output_char(out, '{');
    }
    write_name(recording, leader, out);
    for (size_t i = 0; has_members && i < recording->events.count; i++) {
        const struct event *member = recording->events.items[i];
        if (member != leader && member->leader == leader) {
            output_char(out, ',');
            write_name(recording, member, out);
        }
    }
    output_text(out, has_members ? "}\n" : "\n");
}

static void write_trace_fields(struct tracepoint_formats *formats, const struct event *event, struct output *out)
{
    const struct tracepoint_format *format = tracepoint_format_of(formats, event);
    if (event->attr.type != PERF_TYPE_TRACEPOINT) {
        output_text(out, "(not a tracepoint)");
    } else if (!format) {
        output_text(out, "(the recording lacks its format)");
    } else if (!format->own_field_count) {
        output_text(out, "(no trace field)");
    } else {
        for (size_t i = 0; i < format->own_field_count; i++) {
            output_text(out, i ? "," : "trace_fields: ");
            output_disarmed(out, format->fields[i].name);
        }
    }
}

static void write_events(const struct recording *recording, const struct evlist_options *options, struct output *out)
{
    CLEANUP(attr_printer_free) struct attr_printer printer = {.layout = ATTR_LAYOUT_LIST};
    CLEANUP(tracepoint_formats_freep) struct tracepoint_formats *formats = tracepoint_formats_new(recording);
    vec_foreach (item, &recording->events) {
        const struct event *event = *item;
        write_name(recording, event, out);
        if (options->attributes) {
            output_text(out, ": ");
            attr_print(&printer, &event->whole_attr, out);
        } else if (options->frequency) {
            output_text(out, event->attr.freq ? ": sample_freq=" : ": sample_period=");
            output_unsigned(out, event->attr.sample_period, 0);
        }
        if (options->trace_fields) {
            output_text(out, options->attributes || options->frequency ? ", " : ": ");
            write_trace_fields(formats, event, out);
        }
        output_char(out, '\n');
    }
}

static void write_tips(const struct recording *recording, const struct evlist_options *options, struct output *out)
{
    bool has_tracepoint = false, has_group = false;
    vec_foreach (event, &recording->events) {
        has_tracepoint |= (*event)->attr.type == PERF_TYPE_TRACEPOINT;
        has_group |= (*event)->leader != *event;
    }
    if (has_tracepoint && !options->trace_fields)
        output_text(out, "# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n");
    if (has_group && !options->groups)
        output_text(out, "# Tip: use 'perf evlist -g' to show group information\n");
}

void evlist_write(const struct recording *recording, const struct evlist_options *options, struct output *out)
{
    if (options->groups) {
        vec_foreach (event, &recording->events)
            if ((*event)->leader == *event)
                write_group(recording, *event, out);
    } else {
        write_events(recording, options, out);
    }
    write_tips(recording, options, out);
}
