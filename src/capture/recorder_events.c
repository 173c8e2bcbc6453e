#include "capture/recorder_events.h"

#include <unistd.h>

static struct error *add_filter(struct event_list *list, struct event_spec *event, const char *filter)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT && !aux_kind_of(event))
        return error_new("--filter is for tracepoints and hardware traces, and '%s' is neither", event->name);
    event->filter =
        event->filter ? arena_printf(&list->arena, aux_kind_of(event) ? "%s,%s" : "(%s) && (%s)", event->filter, filter)
                      : filter;
    return NULL;
}

/* The kernel's filters know only threads, and by their ids outside any container. */
static struct error *exclude_recorder(struct event_spec *event)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT)
        return error_new("--exclude-perf is for tracepoints, and '%s' is none", event->name);
    event->excluded_pid = getpid();
    return NULL;
}

static struct error *filter_last_events(struct event_list *list, const char *filter)
{
    const char *option = filter ? "--filter" : "--exclude-perf";
    if (!list->events.count)
        return error_new("%s must follow the -e that it is for", option);
    vec_foreach (event, &list->events)
        if (event->argument + 1 == list->argument_count)
            TRY(filter ? add_filter(list, event, filter) : exclude_recorder(event));
    return NULL;
}

static struct error *qualify_events(const struct recorder_options *options, struct event_list *events,
                                    cgroup_list *cgroups, size_t arguments_before)
{
    vec_foreach (qualifier, &options->qualifiers)
        if (qualifier->arguments_before == arguments_before)
            TRY(qualifier->kind == QUALIFIER_FILTER ? filter_last_events(events, qualifier->text)
                                                    : cgroups_assign(cgroups, qualifier->text, events->events.count));
    return NULL;
}

struct error *recorder_events_parse(const struct recorder_options *options, struct event_list *events,
                                    cgroup_list *cgroups)
{
    events->options = (struct event_parse_options){
        .cputype = options->cputype, .vendor_folder = options->vendor_folder, .notifier = options->notifier};
    if (!options->events.count && !options->sampling.off_cpu)
        TRY(event_list_parse(events, "cycles"));
    TRY(qualify_events(options, events, cgroups, 0));
    for (size_t i = 0; i < options->events.count; i++) {
        TRY(event_list_parse(events, options->events.items[i]));
        TRY(qualify_events(options, events, cgroups, i + 1));
    }
    return NULL;
}
