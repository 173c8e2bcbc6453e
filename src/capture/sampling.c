#include "capture/sampling.h"

#include <inttypes.h>

#include "base/file.h"
#include "capture/sample_clock.h"
#include "unwind/unwind.h"

enum {
    USUAL_FREQUENCY_LIMIT = 100000,
    RAW_STACK_COPY = 8192,
    LEAF_STACK_COPY = 512, /* to get from a function without a frame pointer to its caller */
    NANOSECONDS_PER_SECOND = 1000000000,
};

struct rate {
    bool is_frequency;
    uint64_t value;
};

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* False for an event that samples at the common frequency. */
static bool find_own_rate(const struct sampling_options *options, const struct event_spec *event, struct rate *rate)
{
    bool is_occurrence = event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == PERF_TYPE_BREAKPOINT;
    if (event->has_rate)
        *rate = (struct rate){event->attr.freq, event->attr.sample_period};
    else if (options->period)
        *rate = (struct rate){.value = options->period};
    else if (is_occurrence && !options->frequency)
        *rate = (struct rate){.value = 1};
    else
        return false;
    return true;
}

static uint64_t expected_samples_per_second(const struct event_spec *event, struct rate rate)
{
    if (rate.is_frequency)
        return min_u64(rate.value, USUAL_FREQUENCY_LIMIT);
    if (is_clock(&event->attr) && rate.value)
        return min_u64(NANOSECONDS_PER_SECOND / rate.value, USUAL_FREQUENCY_LIMIT);
    return DEFAULT_FREQUENCY;
}

static struct error *settle_frequency(struct sampling *sampling, const struct notifier *notifier)
{
    const struct sampling_options *options = sampling->options;
    if (options->frequency && options->period)
        return error_new("-F and -c cannot be used together: each sets how often to sample");
    uint64_t limit = (uint64_t)file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", USUAL_FREQUENCY_LIMIT);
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

static struct error *settle_call_graph(struct sampling *sampling)
{
    const struct sampling_options *options = sampling->options;
    bool can_unwind = unwind_register_mask(ARCH_HOST) != 0;
    enum call_graph method = options->call_graph;
    if (options->raw_stacks && method == CALL_GRAPH_FRAME_POINTERS)
        return error_new("--raw-stacks cannot be used with --call-graph fp, which stores no stack copies");
    if (options->raw_stacks)
        method = CALL_GRAPH_DWARF;
    if (method == CALL_GRAPH_BEST)
        method = can_unwind && sampling->target->kind != TARGET_CPUS ? CALL_GRAPH_DWARF : CALL_GRAPH_FRAME_POINTERS;
    sampling->call_graph = method;
    if (method == CALL_GRAPH_FRAME_POINTERS && can_unwind)
        sampling->flow.stack_size = LEAF_STACK_COPY;
    if (method != CALL_GRAPH_DWARF)
        return NULL;
    if (!can_unwind)
        return error_hint(error_new("sear cannot unwind stacks on this architecture"), "Use --call-graph fp.");
    uint32_t default_size = options->raw_stacks ? RAW_STACK_COPY : STACK_COPY_AMPLE;
    sampling->flow.stack_size = options->stack_size ? options->stack_size : default_size;
    sampling->flow.stack_size_is_chosen = options->stack_size != 0;
    return NULL;
}

struct error *sampling_settle(struct sampling *sampling, const struct sampling_options *options,
                              const struct target *target, const struct event_list *events,
                              const struct notifier *notifier)
{
    *sampling = (struct sampling){.options = options, .target = target};
    if (options->all_user && options->all_kernel)
        return error_new("--all-user and --all-kernel cannot be used together");
    vec_foreach (event, &events->events) {
        if (event->reads_group || event->is_weak_group)
            return error_new("cannot sample '%s': record does not support the modifiers S and W", event->name);
        struct rate rate;
        if (find_own_rate(options, event, &rate))
            sampling->flow.other_rate += expected_samples_per_second(event, rate);
        else
            sampling->flow.followers++;
    }
    TRY(settle_frequency(sampling, notifier));
    return settle_call_graph(sampling);
}

bool sampling_unwinds(const struct sampling *sampling)
{
    return sampling->flow.stack_size && !sampling->options->raw_stacks;
}

void sampling_fit(struct sampling *sampling, uint64_t ring_size, const struct notifier *notifier)
{
    const struct flow wanted = sampling->flow;
    bool rings_are_as_chosen = ring_size == sampling->options->ring_size;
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
    else if (slower || ring_size < sampling->options->ring_size)
        notify_warning(notifier, "%s%s", cause, slower ? slower : "");
}

static void set_fields(const struct sampling *sampling, size_t event_count, struct perf_event_attr *attr)
{
    enum target_kind target = sampling->target->kind;
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | sampling->options->extra_fields;
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (target == TARGET_CPUS)
        attr->sample_type |= PERF_SAMPLE_CPU;
    if (event_count > 1 || target == TARGET_TASKS)
        attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    attr->sample_id_all = true;
    attr_use_sample_clock(attr);
    attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
}

static void set_call_graph(const struct sampling *sampling, struct perf_event_attr *attr)
{
    if (sampling->call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_max_stack = sampling->options->max_stack;
    if (!sampling->flow.stack_size)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = unwind_register_mask(ARCH_HOST);
    attr->sample_stack_user = sampling->flow.stack_size;
    /* sear's unwinder can go on along the kernel's frame-pointer chain. perf would show both chains. */
    attr->exclude_callchain_user = sampling->options->raw_stacks;
}

static void set_tracking(const struct sampling_options *options, struct perf_event_attr *attr)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->ksymbol = true;
    attr->mmap_data = options->raw_stacks; /* perf's unwinder finds a binary's base by its first mapping */
    attr->build_id = !options->no_mapping_build_ids;
    attr->context_switch = options->switch_events;
}

static void set_privilege(const struct sampling_options *options, struct perf_event_attr *attr)
{
    if (options->all_user || options->all_kernel) {
        attr->exclude_kernel = options->all_user;
        attr->exclude_user = options->all_kernel;
    }
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

union event_attr sampling_attribute(const struct sampling *sampling, const struct event_list *events, size_t index)
{
    const struct event_spec *event = &events->events.items[index];
    const struct target *target = sampling->target;
    union event_attr whole = event->whole_attr;
    struct perf_event_attr *attr = &whole.attr;
    attr->size = (uint32_t)max_u64(attr->size, sizeof *attr);

    struct rate rate = {true, sampling->flow.frequency};
    find_own_rate(sampling->options, event, &rate);
    attr->freq = rate.is_frequency;
    attr->sample_period = rate.value;

    attr->disabled = event->leader == index;
    attr->enable_on_exec = attr->disabled && target->kind == TARGET_COMMAND;
    attr->inherit = !sampling->options->no_inherit && (target->kind != TARGET_TASKS || target->processes.count);
    set_fields(sampling, events->events.count, attr);
    set_call_graph(sampling, attr);
    set_privilege(sampling->options, attr);
    if (index == 0)
        set_tracking(sampling->options, attr);
    return whole;
}
