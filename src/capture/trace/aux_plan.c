#include "capture/trace/aux_plan.h"

#include <inttypes.h>

#include "base/file.h"
#include "capture/refusal.h"
#include "capture/trace/aux_filter.h"

enum {
    PRIVILEGED_AREA_SIZE = 4 << 20,
    MODEST_AREA_SIZE = 128 << 10,
    WAKE_UP_FRACTION = 4,
};

const struct aux_kind *aux_kind_of(const struct event_spec *event)
{
    static const struct aux_kind *const kinds[] = {&aux_intel_pt, &aux_arm_spe};
    for (size_t i = 0; event->pmu && i < ARRAY_SIZE(kinds); i++)
        if (pmu_matches(event->pmu, kinds[i]->pmu_name))
            return kinds[i];
    return NULL;
}

uint64_t aux_pmu_number(const struct pmu *pmu, const char *file, int base, uint64_t fallback)
{
    AUTO_FREE char *path = xasprintf("%s/%s", pmu->path, file);
    AUTO_FREE char *line = file_read_line(path);
    return line ? strtoull(line, NULL, base) : fallback;
}

uint64_t aux_term_mask(struct pmu *pmu, const char *term)
{
    const struct pmu_format *format = pmu_find_format(pmu, term);
    return format && format->word == 0 ? format->mask : 0;
}

static struct error *settle_sizes(struct aux_options *options)
{
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    if (!options->area_size && options->snapshot_size) {
        for (options->area_size = page_size; options->area_size < options->snapshot_size;)
            options->area_size *= 2;
    } else if (!options->area_size) {
        struct permissions permissions = permissions_read();
        bool is_unlimited = permissions.may_lock_any_memory || permissions.paranoid_level == LEVEL_FOR_ANYTHING;
        options->area_size = is_unlimited ? PRIVILEGED_AREA_SIZE : MODEST_AREA_SIZE;
    }
    if (options->snapshot_size > options->area_size)
        return error_hint(error_new("a snapshot of %" PRIu64 " bytes does not fit a trace buffer of %" PRIu64,
                                    options->snapshot_size, options->area_size),
                          "Give a larger buffer with -m ,SIZE, or leave that out.");
    if (!options->takes_snapshots && options->area_size < 2 * page_size)
        return error_hint(error_new("a trace buffer of one page cannot be drained while it fills"),
                          "Give at least -m ,2.");
    if (!options->snapshot_size)
        options->snapshot_size = options->area_size;
    return NULL;
}

static struct error *check_company(const struct aux_plan *plan, const struct event_list *events,
                                   const struct event_spec *event)
{
    if (aux_kind_of(event) != plan->kind || (event != plan->event && event->pmu == plan->event->pmu))
        return error_new("a processor writes one trace at a time, and '%s' is one already", plan->event->name);
    if (plan->options.per_thread && events->events.items[event->leader].group_size > 1)
        return error_hint(error_new("a trace for each thread cannot be in a group"), "Leave out the braces.");
    if (event->has_rate && event->attr.freq)
        return error_hint(error_new("a trace has no frequency"), "For Arm SPE, give a period.");
    return NULL;
}

static struct error *complete_event(struct aux_plan *plan, struct event_list *events, struct event_spec *event,
                                    bool *has_time)
{
    TRY(check_company(plan, events, event));
    TRY(plan->kind->configure(event, plan, has_time));
    event->has_rate = true;
    event->overrides.call_graph = event->overrides.branch_type = "no";
    event->attr.exclude_guest &= event->has_host_or_guest;
    if (!plan->options.takes_snapshots)
        event->attr.aux_watermark = (uint32_t)(plan->options.area_size / WAKE_UP_FRACTION);
    return event->filter ? aux_filter_resolve(event, &events->arena) : NULL;
}

static struct error *check_sampling(const struct sampling_options *sampling, bool is_alone)
{
    if (sampling->clock.is_chosen)
        return error_new("-k cannot be used with a hardware trace, whose times convert only to the kernel's own clock");
    if (sampling->off_cpu)
        return error_new("--off-cpu cannot be used with a hardware trace");
    if (is_alone && sampling->frequency)
        return error_hint(error_new("-F does not apply to a hardware trace"), "For Arm SPE, give a period with -c.");
    if (is_alone && (sampling->history.call_graph != CALL_GRAPH_NONE || sampling->history.branch_filter))
        return error_hint(error_new("a hardware trace is recorded without call stacks and branch stacks"),
                          "From Intel PT, report and script make them with --itrace=g and --itrace=l.");
    return NULL;
}

static struct error *complete_events(struct aux_plan *plan, struct sampling_options *sampling,
                                     struct event_list *events)
{
    bool has_time = false, is_alone = true;
    vec_foreach (event, &events->events) {
        if (aux_kind_of(event))
            TRY(error_wrap(complete_event(plan, events, event, &has_time), "cannot record '%s'", event->name));
        else
            is_alone = false;
    }
    TRY(check_sampling(sampling, is_alone));
    sampling->clock.is_kernels_own = true;
    sampling->extra_fields |= PERF_SAMPLE_IDENTIFIER | (plan->options.per_thread ? 0 : PERF_SAMPLE_CPU);
    /* Only they tell whose trace a CPU's buffer holds at each moment. */
    sampling->switch_events |= has_time && !plan->options.per_thread && !sampling->no_switch_events;
    return NULL;
}

struct error *aux_plan_make(struct aux_plan *plan, const struct aux_options *options, struct sampling_options *sampling,
                            struct event_list *events, const struct target *target, const struct notifier *notifier)
{
    *plan = (struct aux_plan){0};
    if (options->per_thread && target->kind == TARGET_CPUS)
        return error_hint(error_new("--per-thread follows threads, not whole CPUs"), "Give a command, -p, -t or -u.");
    sampling->no_inherit |= options->per_thread;
    vec_foreach (event, &events->events)
        if (!plan->kind && aux_kind_of(event))
            *plan =
                (struct aux_plan){aux_kind_of(event), event, *options, sampling, target->kind == TARGET_CPUS, notifier};
    if (!plan->kind && (options->takes_snapshots || options->area_size))
        return error_hint(
            error_new("%s is for a hardware trace, and no event is one", options->area_size ? "-m ,SIZE" : "-S"),
            "Add -e intel_pt// or -e arm_spe//.");
    if (!plan->kind)
        return NULL;
    plan->options.per_thread |= target->kind == TARGET_TASKS && !target->processes.count;
    TRY(settle_sizes(&plan->options));
    return complete_events(plan, sampling, events);
}
