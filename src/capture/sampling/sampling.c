#include "capture/sampling/sampling.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    USUAL_FREQUENCY_LIMIT = 100000,
    FLIGHT_SIZE_PER_CPU = 512 << 10,
};

bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

uint64_t sampling_frequency_limit(void)
{
    return (uint64_t)file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", USUAL_FREQUENCY_LIMIT);
}

/* False for an event that samples at the common frequency. */
static bool find_own_rate(const struct sampling_options *options, const struct event_spec *event, struct rate *rate)
{
    bool is_occurrence =
        event->probe || event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == PERF_TYPE_BREAKPOINT;
    if (options->no_samples)
        *rate = (struct rate){0};
    else if (event->has_rate)
        *rate = (struct rate){event->attr.freq, event->attr.sample_period};
    else if (options->period)
        *rate = (struct rate){.value = options->period};
    else if (event->default_period && !options->frequency)
        *rate = (struct rate){.value = event->default_period};
    else if (is_occurrence && !options->frequency)
        *rate = (struct rate){.value = 1};
    else
        return false;
    return true;
}

static uint64_t expected_samples_per_second(const struct event_spec *event, struct rate rate)
{
    if (rate.is_frequency || !rate.value)
        return min_u64(rate.value, USUAL_FREQUENCY_LIMIT);
    if (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
        event->attr.exclude_kernel)
        return 0;
    if (attr_is_clock(&event->attr))
        return min_u64(SECOND / rate.value, USUAL_FREQUENCY_LIMIT);
    return DEFAULT_FREQUENCY;
}

static struct error *settle_frequency(struct sampling *sampling, const struct notifier *notifier)
{
    const struct sampling_options *options = sampling->options;
    if (options->frequency && options->period)
        return error_new("-F and -c cannot be used together: each sets how often to sample");
    uint64_t limit = sampling_frequency_limit();
    uint64_t wanted = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    sampling->flow.frequency = min_u64(wanted, limit);
    sampling->flow.frequency_is_chosen = options->frequency != 0;
    if (wanted <= limit || wanted == UINT64_MAX || options->period)
        return NULL;
    if (options->strict_frequency)
        return error_hint(error_new("%" PRIu64 " Hz is above the kernel's limit of %" PRIu64 " Hz", wanted, limit),
                          "Use -F max, or raise kernel.perf_event_max_sample_rate.");
    notify_warning(notifier, "sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
                   limit);
    return NULL;
}

static struct error *check_event(const struct event_spec *event)
{
    const struct event_overrides *terms = &event->overrides;
    if (event->tool != TOOL_EVENT_NONE)
        return error_hint(error_new("sear measures it, and not the kernel"), "Count it with sear stat.");
    if (terms->time.is_set && !terms->time.value)
        return error_new("time=0 is not supported: sear orders the records of different CPUs by their times");
    const struct {
        const char *name;
        uint64_t value;
    } lacking[] = {{"aux-output", terms->aux_output.value},
                   {"aux-sample-size", terms->aux_sample_size.value},
                   {"nr", terms->max_events.value},
                   {"percore", terms->per_core.value}};
    for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
        if (lacking[i].value)
            return error_new("record does not support the term '%s'", lacking[i].name);
    return NULL;
}

static struct error *settle_history(struct sampling *sampling, const struct event_spec *event, struct history *history)
{
    const struct sampling_options *options = sampling->options;
    *history = options->history;
    if (options->raw_stacks)
        history->call_graph = CALL_GRAPH_DWARF;
    TRY(history_override(history, &event->overrides));
    bool size_is_chosen = history->stack_size && history->call_graph != CALL_GRAPH_FRAME_POINTERS;
    TRY(history_settle(history, &(struct history_limits){sampling->target->kind == TARGET_CPUS, options->raw_stacks,
                                                         options->kernel_callchains}));
    if (history->stack_size > sampling->flow.stack_size) {
        sampling->flow.stack_size = history->stack_size;
        sampling->flow.stack_size_is_chosen = size_is_chosen;
    }
    return NULL;
}

static bool is_to_inherit(const struct sampling *sampling, const struct event_spec *leader)
{
    if (leader->overrides.inherit.is_set)
        return leader->overrides.inherit.value;
    return !sampling->options->no_inherit &&
           (sampling->target->kind != TARGET_TASKS || sampling->target->processes.count);
}

static bool group_reads_counts(const struct event_spec *leader)
{
    for (size_t i = 0; i < max_u64(leader->group_size, 1); i++)
        if (leader[i].reads_group)
            return true;
    return false;
}

/* The members of a group whose leader samples for them all are described as that leader is. */
static struct error *settle_event(struct sampling *sampling, const struct event_spec *event,
                                  const struct event_spec *leader)
{
    TRY(check_event(event));
    bool is_silent = event != leader && leader->reads_group && !event->has_rate;
    struct event_sampling settled = {
        .reads_counts = event->reads_group || leader->reads_group,
        /* Readers subtract each count from the last one of that counter, which heirs would share. */
        .inherits = is_to_inherit(sampling, leader) && !group_reads_counts(leader),
        .is_overwritten =
            event->overrides.overwrite.is_set ? event->overrides.overwrite.value : sampling->options->overwrite,
    };
    TRY(settle_history(sampling, is_silent ? leader : event, &settled.history));
    settled.follows_flow = !is_silent && !find_own_rate(sampling->options, event, &settled.rate);
    sampling->flow.followers += settled.follows_flow;
    sampling->flow.other_rate += expected_samples_per_second(event, settled.rate);
    vec_push(&sampling->events, settled);
    return NULL;
}

static struct error *check_options(const struct sampling_options *options)
{
    if (options->all_user && options->all_kernel)
        return error_new("--all-user and --all-kernel cannot be used together");
    if (options->user_callchains && options->kernel_callchains)
        return error_new("--user-callchains and --kernel-callchains cannot be used together");
    enum call_graph method = options->history.call_graph;
    if (options->raw_stacks && (method == CALL_GRAPH_FRAME_POINTERS || method == CALL_GRAPH_LBR))
        return error_new("--raw-stacks cannot be used with --call-graph %s, which stores no stack copies",
                         method == CALL_GRAPH_LBR ? "lbr" : "fp");
    return NULL;
}

/* Where samples are overwritten, -m says how many are kept, and the kernel's rings are as large as the flow needs. */
static void settle_sizes(struct sampling *sampling)
{
    uint64_t chosen = sampling->options->ring_size;
    vec_foreach (event, &sampling->events)
        if (event->is_overwritten)
            sampling->flight_size = (chosen ? chosen : FLIGHT_SIZE_PER_CPU) * sampling->target->cpus.count;
    sampling->ring_size = sampling->flight_size ? 0 : chosen;
}

struct error *sampling_settle(struct sampling *sampling, const struct sampling_options *options,
                              const struct target *target, const struct event_list *events,
                              const struct notifier *notifier)
{
    *sampling = (struct sampling){.options = options, .target = target};
    TRY(check_options(options));
    bool misses_heirs = false;
    vec_foreach (event, &events->events) {
        const struct event_spec *leader = &events->events.items[event->leader];
        TRY(error_wrap(settle_event(sampling, event, leader), "cannot sample '%s'", event->name));
        misses_heirs |= is_to_inherit(sampling, leader) && !vec_last(&sampling->events)->inherits;
    }
    if (misses_heirs && target->kind != TARGET_CPUS)
        notify_warning(notifier, "events with :S leave out new threads and children, unless -a is given");
    settle_sizes(sampling);
    TRY(settle_frequency(sampling, notifier));
    sampling->flow.stack_size = budget_affordable_copy(&sampling->flow);
    return NULL;
}

struct error *sampling_regroup(struct sampling *sampling, const struct event_list *events)
{
    const struct flow fitted = sampling->flow;
    sampling->events.count = 0;
    vec_foreach (event, &events->events)
        TRY(settle_event(sampling, event, &events->events.items[event->leader]));
    sampling->flow = fitted;
    return NULL;
}

void sampling_free(struct sampling *sampling)
{
    vec_free(&sampling->events);
}

bool sampling_unwinds(const struct sampling *sampling)
{
    return sampling->flow.stack_size && !sampling->options->raw_stacks;
}

bool sampling_overwrites_all(const struct sampling *sampling)
{
    vec_foreach (event, &sampling->events)
        if (!event->is_overwritten)
            return false;
    return true;
}

void sampling_fit(struct sampling *sampling, uint64_t ring_size, const struct notifier *notifier)
{
    const struct flow wanted = sampling->flow;
    bool rings_are_as_chosen = ring_size == sampling->ring_size;
    if (rings_are_as_chosen && wanted.stack_size_is_chosen && wanted.stack_size < ring_size / 2)
        return;
    const struct flow *given = &sampling->flow;
    sampling->flow = budget_fit(&wanted, ring_size);

    AUTO_FREE char *cause = xasprintf("%s allows buffers of only %" PRIu64 " KiB per CPU",
                                      rings_are_as_chosen ? "-m" : "locked memory (ulimit -l)", ring_size / 1024);
    AUTO_FREE char *slower =
        given->frequency == wanted.frequency
            ? NULL
            : xasprintf(", so sampling at %" PRIu64 " Hz, not %" PRIu64, given->frequency, wanted.frequency);
    bool is_shallower =
        given->stack_size < wanted.stack_size && (wanted.stack_size_is_chosen || given->stack_size < STACK_COPY_ENOUGH);
    if (is_shallower)
        notify_warning(notifier, "%s%s, %s copying %u KiB of each stack: deeper ones may be truncated", cause,
                       slower ? slower : "", slower ? "and" : "so", given->stack_size / 1024);
    else if (slower || ring_size < sampling->ring_size)
        notify_warning(notifier, "%s%s", cause, slower ? slower : "");
}
