#include "capture/waiting/event.h"

#include "base/text.h"
#include "capture/refusal.h"
#include "perfdata/marks.h"
#include "perfdata/sample.h"

#define COMMON_FIELDS                                                                                                  \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |                  \
     PERF_SAMPLE_CALLCHAIN)

static struct error *check_options(const struct sampling_options *options, const struct target *target)
{
    if (target->kind == TARGET_CPUS)
        return error_hint(error_new("--off-cpu follows threads, and not whole CPUs"),
                          "Give a command, or choose running tasks with -p, -t or -u.");
    const struct {
        const char *name;
        bool is_given;
    } unfit[] = {{"--raw-stacks", options->raw_stacks},
                 {"--call-graph lbr", options->history.call_graph == CALL_GRAPH_LBR},
                 {"--kernel-callchains", options->kernel_callchains},
                 {"--all-kernel", options->all_kernel},
                 {"--no-samples", options->no_samples}};
    for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
        if (unfit[i].is_given)
            return error_new("--off-cpu cannot be used with %s: it needs the stacks that sear unwinds as it records",
                             unfit[i].name);
    return NULL;
}

static bool has_clock(const struct event_list *events)
{
    vec_foreach (event, &events->events)
        if (attr_is_clock(&event->attr))
            return true;
    return false;
}

struct error *waiting_add_events(struct event_list *events, const struct sampling_options *options,
                                 const struct target *target, const struct notifier *notifier)
{
    if (!options->off_cpu)
        return NULL;
    TRY(check_options(options, target));
    if (!has_clock(events)) {
        /* The period that -c gives is in the unit of the other events. */
        bool is_beside_others = events->events.count > 0;
        if (is_beside_others)
            notify_warning(notifier, "also sampling cpu-clock, since --off-cpu sets waiting beside running time");
        TRY(event_list_parse(events, is_beside_others && options->period ? "cpu-clock/freq=4000,name=cpu-clock/"
                                                                         : "cpu-clock"));
    }
    struct permissions permissions = permissions_read();
    bool samples_switches =
        !options->all_user && (permissions.is_privileged || permissions.paranoid_level <= LEVEL_FOR_KERNEL);
    TRY(event_list_parse(events, samples_switches ? "context-switches/period=1/" : "context-switches/period=1/u"));
    vec_last(&events->events)->name = WAITING_EVENT_NAME;
    return NULL;
}

bool waiting_is_listed(const struct event_list *events)
{
    return text_starts_with(vec_last(&events->events)->name, WAITING_EVENT_NAME);
}

/* Of the user's events, only the first reports switches. */
bool waiting_is_event(const struct event *event)
{
    return event->attr.context_switch && event->index > 0;
}

const struct event *waiting_event_in(const struct recording *recording)
{
    const struct event *last = *vec_last(&recording->events);
    return waiting_is_event(last) ? last : NULL;
}

void waiting_attr_for_kernel(struct perf_event_attr *attr)
{
    attr->context_switch = true;
    attr->sample_type &= COMMON_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->branch_sample_type = attr->sample_regs_intr = 0;
}

/* As in perf's own recordings of waits. */
void waiting_attr_for_file(struct perf_event_attr *attr)
{
    attr->config = PERF_COUNT_SW_BPF_OUTPUT;
    attr->context_switch = false;
    attr->sample_type = (attr->sample_type & COMMON_FIELDS) | PERF_SAMPLE_PERIOD;
    attr->sample_regs_user = 0;
}

bool waiting_decode_switch(const struct event *event, const struct record *record, struct thread_switch *out)
{
    struct sample_fields fields;
    CLEANUP(error_freep) struct error *error = sample_decode_trailer(event, record, &fields);
    if (error || fields.tid <= 0)
        return false;
    *out = (struct thread_switch){SWITCH_IN, fields.pid, fields.tid, fields.cpu, fields.time, fields.id};
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        out->kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED : SWITCH_BLOCKED;
    return true;
}
