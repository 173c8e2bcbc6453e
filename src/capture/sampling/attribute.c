#include "capture/sampling/attribute.h"

#include "capture/trace/aux_plan.h"
#include "capture/waiting/event.h"
#include "events/temporary_probe.h"
#include "unwind/unwind.h"

#define TRAILER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static void set_fields(const struct sampling *sampling, size_t event_count, struct perf_event_attr *attr)
{
    const struct sampling_options *options = sampling->options;
    enum target_kind target = sampling->target->kind;
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | options->extra_fields;
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (target == TARGET_CPUS)
        attr->sample_type |= PERF_SAMPLE_CPU;
    if (event_count > 1 || target == TARGET_TASKS)
        attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    if (options->user_registers)
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
    if (options->interrupt_registers)
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
    attr->sample_regs_user = options->user_registers;
    attr->sample_regs_intr = options->interrupt_registers;
    attr->sample_id_all = true;
    attr_use_sample_clock(attr, options->clock);
}

/* A probe's samples hold the arguments or the result, unless the user chose the registers. */
static void set_probe_fields(const struct written_probe *probe, struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (!attr->sample_regs_intr)
        attr->sample_regs_intr = temporary_probe_registers(probe);
    if (attr->sample_regs_intr)
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
}

static void set_counts(const struct sampling_options *options, bool in_samples, bool is_grouped,
                       struct perf_event_attr *attr)
{
    attr->read_format = PERF_FORMAT_ID;
    attr->inherit_stat = options->thread_counts;
    if (options->thread_counts || options->running_time)
        attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (in_samples) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= is_grouped ? PERF_FORMAT_GROUP : 0;
    }
    /* Only where no record holds counts: perf before 6.0 could not read one that has the losses too. */
    if (!in_samples && attr->read_format == PERF_FORMAT_ID)
        attr->read_format |= PERF_FORMAT_LOST;
}

static void set_history(const struct sampling *sampling, const struct history *history, struct perf_event_attr *attr)
{
    const struct sampling_options *options = sampling->options;
    attr->branch_sample_type = history->branch_filter;
    if (history->branch_filter)
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    if (history->call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_max_stack = history->max_stack;
    attr->exclude_callchain_kernel |= options->user_callchains;
    attr->exclude_callchain_user = options->kernel_callchains;
    if (!history->stack_size)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user |= unwind_register_mask(ARCH_HOST);
    attr->sample_stack_user = (uint32_t)min_u64(history->stack_size, sampling->flow.stack_size);
    /* The kernel cuts a copy to fit its record, but leaves no room for the registers that follow it. */
    if (attr->sample_regs_intr)
        attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, STACK_COPY_AMPLE);
    /* sear's unwinder can go on along the kernel's frame-pointer chain. perf would show both chains. */
    attr->exclude_callchain_user = options->raw_stacks;
}

static void set_tracking(const struct sampling_options *options, bool is_on, struct perf_event_attr *attr)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->ksymbol = is_on;
    /* perf's unwinder finds a binary's base by its first mapping. */
    attr->mmap_data = options->raw_stacks || options->extra_fields & PERF_SAMPLE_ADDR;
    attr->bpf_event = is_on && !options->no_bpf_events;
    attr->build_id = is_on && !options->no_mapping_build_ids;
    attr->context_switch = options->switch_events;
    attr->namespaces = options->namespaces;
    attr->cgroup = (options->extra_fields & PERF_SAMPLE_CGROUP) != 0;
}

void attribute_drop_tracking(struct perf_event_attr *attr)
{
    set_tracking(&(struct sampling_options){0}, false, attr);
}

static void set_privilege(const struct sampling_options *options, struct perf_event_attr *attr)
{
    if (options->all_user || options->all_kernel) {
        attr->exclude_kernel = options->all_user;
        attr->exclude_user = options->all_kernel;
    }
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

union event_attr attribute_of_event(const struct sampling *sampling, const struct event_list *events, size_t index)
{
    const struct event_spec *event = &events->events.items[index];
    const struct event_sampling *settled = &sampling->events.items[index];
    union event_attr whole = event->whole_attr;
    struct perf_event_attr *attr = &whole.attr;
    attr->size = (uint32_t)max_u64(attr->size, sizeof *attr);

    struct rate rate = settled->follows_flow ? (struct rate){true, sampling->flow.frequency} : settled->rate;
    attr->freq = rate.is_frequency;
    attr->sample_period = rate.value;

    attr->disabled = event->leader == index;
    attr->enable_on_exec = attr->disabled && sampling->target->kind == TARGET_COMMAND;
    attr->inherit = settled->inherits;
    set_fields(sampling, events->events.count, attr);
    if (event->probe)
        set_probe_fields(event->probe, attr);
    set_counts(sampling->options, settled->reads_counts, events->events.items[event->leader].group_size > 1, attr);
    set_privilege(sampling->options, attr);
    attr->exclude_callchain_kernel &= !aux_kind_of(event);
    set_history(sampling, &settled->history, attr);
    if (index == 0)
        set_tracking(sampling->options, true, attr);
    if (sampling->options->off_cpu && index + 1 == events->events.count)
        waiting_attr_for_kernel(attr);
    return whole;
}

union event_attr attribute_of_tracker(const struct sampling *sampling, const struct perf_event_attr *first)
{
    union event_attr whole = {0};
    whole.attr = (struct perf_event_attr){
        .size = sizeof whole.attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_period = 1,
        .sample_type = first->sample_type & TRAILER_FIELDS,
        .read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST,
        .disabled = true,
        .enable_on_exec = sampling->target->kind == TARGET_COMMAND,
        .exclude_kernel = true,
        .exclude_hv = true,
        .sample_id_all = true,
    };
    vec_foreach (event, &sampling->events)
        whole.attr.inherit |= event->inherits;
    attr_use_sample_clock(&whole.attr, sampling->options->clock);
    set_tracking(sampling->options, true, &whole.attr);
    return whole;
}
