/* Decides where each event is counted, and opens its counters group by group. */
#include <errno.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "capture/counting/attempt.h"
#include "capture/counting/probes.h"
#include "events/temporary_probe.h"

struct place {
    int32_t tid, cpu;
};

struct planned_event {
    struct attempt attempt;
    id_set cpus; /* those of the target on which its PMU counts */
};

struct opening {
    struct counting *counting;
    const struct counting_options *options;
    VEC(struct place) places;
    VEC(struct planned_event) plans;
};

/* Events that follow each other in the list, and run together. */
struct group {
    size_t first, size;
    bool may_split, must_split;
    int leader_fd; /* at the place that is being opened */
};

static const struct event_spec *spec_of(const struct opening *opening, size_t event)
{
    return &opening->options->events->events.items[event];
}

static void list_every_thread(id_set *threads)
{
    CLEANUP(target_free) struct target everything = {.kind = TARGET_TASKS};
    id_set_add_tasks(&everything.processes, "/proc");
    target_list_threads(&everything, threads);
}

/* Threads are listed once. One found later may have inherited the counters already, and would count twice. */
static void list_places(struct opening *opening, int32_t command_pid)
{
    const struct target *target = opening->options->target;
    AUTO_VEC id_set threads = {0};
    if (target->kind == TARGET_COMMAND)
        id_set_add(&threads, command_pid);
    else if (target->kind == TARGET_TASKS)
        target_list_threads(target, &threads);
    else if (opening->options->per_thread)
        list_every_thread(&threads);
    else
        vec_foreach (cpu, &target->cpus)
            vec_push(&opening->places, (struct place){ANY_TASK, *cpu});
    vec_foreach (tid, &threads)
        vec_push(&opening->places, (struct place){*tid, EVERY_CPU});
}

static bool counts_threads(const struct opening *opening)
{
    return opening->options->target->kind != TARGET_CPUS || opening->options->per_thread;
}

/* What rules the event out before the kernel is asked, or NULL. */
static struct error *foresee_absence(const struct opening *opening, const struct event_spec *spec, const id_set *cpus)
{
    if (spec->tool > TOOL_EVENT_DURATION_TIME && opening->options->per_thread)
        return error_hint(error_new("sear does not measure that for each thread"), "Use task-clock.");
    if (spec->pmu && spec->pmu->is_uncore && counts_threads(opening))
        return error_hint(error_new("its PMU counts the whole machine, not tasks"), "Count it with -a.");
    if (spec->pmu && !counts_threads(opening) && !cpus->count)
        return error_hint(error_new("its PMU counts only on CPUs %s", spec->pmu->cpus), "Add one of them to -C.");
    return NULL;
}

static struct error *plan_event(struct opening *opening, size_t event, bool starts_on_exec)
{
    const struct event_spec *spec = spec_of(opening, event);
    const char *own_cpus_text = spec->pmu ? spec->pmu->cpus : NULL;
    AUTO_VEC id_set own_cpus = {0};
    if (own_cpus_text && *own_cpus_text)
        TRY(error_wrap(id_set_parse_cpus(&own_cpus, own_cpus_text), "%s", spec->pmu->path));
    struct planned_event plan = {attempt_start(opening->options, event, starts_on_exec)};
    vec_foreach (cpu, &opening->options->target->cpus)
        if (!own_cpus_text || id_set_has(&own_cpus, *cpu))
            id_set_add(&plan.cpus, *cpu);
    vec_push(&opening->plans, plan);
    vec_push(&opening->counting->absences, foresee_absence(opening, spec, &plan.cpus));
    return NULL;
}

static bool belongs_at(const struct opening *opening, size_t event, const struct place *place)
{
    const struct event_spec *spec = spec_of(opening, event);
    const id_set *cpus = &opening->plans.items[event].cpus;
    bool is_needed_once = spec->tool == TOOL_EVENT_DURATION_TIME || (spec->tool && counts_threads(opening));
    if (is_needed_once || (!counts_threads(opening) && !cpus->count))
        return place == opening->places.items;
    return place->cpu == EVERY_CPU || id_set_has(cpus, place->cpu);
}

static struct meter *add_meter(struct opening *opening, size_t event, const struct place *place)
{
    struct meter meter = {.event = event, .tid = place->tid, .cpu = place->cpu, .fd = -1};
    meter.is_absent = opening->counting->absences.items[event] && !opening->plans.items[event].attempt.is_settled;
    vec_push(&opening->counting->meters, meter);
    return vec_last(&opening->counting->meters);
}

static void keep_first_meters(struct counting *counting, size_t count)
{
    while (counting->meters.count > count)
        close_at_exit_of_scope(&counting->meters.items[--counting->meters.count].fd);
}

static struct error *apply_filter(const struct event_spec *spec, int fd)
{
    if (!spec->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, spec->filter) == 0)
        return NULL;
    return error_hint(error_system(errno, "cannot apply the filter '%s' to '%s'", spec->filter, spec->name),
                      "The tracepoint's format file, in tracefs, lists its fields.");
}

static struct error *open_counter(struct opening *opening, struct group *group, struct meter *meter)
{
    const struct event_spec *spec = spec_of(opening, meter->event);
    struct attempt *attempt = &opening->plans.items[meter->event].attempt;
    struct event_scope scope = meter->cpu == EVERY_CPU
                                   ? (struct event_scope){meter->tid, EVERY_CPU}
                                   : cgroup_scope_of(opening->options->cgroups, meter->event, meter->cpu);
    bool is_member = group->leader_fd != NO_GROUP;
    int fd = attempt_open(attempt, scope, group->leader_fd, group->size > 1);
    if (fd >= 0) {
        meter->fd = fd;
        meter->leads = !is_member;
        meter->reads_group = group->size > 1;
        group->leader_fd = is_member ? group->leader_fd : fd;
        return apply_filter(spec, fd);
    }
    if (fd == -ESRCH)
        return error_system(ESRCH, "cannot attach to task %d", meter->tid);
    if (spec->probe)
        TRY(error_wrap(temporary_probe_blame(spec->probe, -fd), "cannot use '%s'", spec->name));
    if (fd == -EINVAL && is_member && group->may_split) {
        group->must_split = true;
        return NULL;
    }
    struct error *cause = attempt_explain(attempt, scope, is_member, -fd);
    if (!attempt_may_be_left_out(-fd))
        return error_wrap(cause, "cannot count '%s'", spec->name);
    struct error **absence = &opening->counting->absences.items[meter->event];
    error_free(*absence);
    *absence = cause;
    meter->is_absent = true;
    return NULL;
}

static struct error *open_group_at(struct opening *opening, struct group *group, const struct place *place)
{
    group->leader_fd = NO_GROUP;
    for (size_t event = group->first; event < group->first + group->size && !group->must_split; event++) {
        if (!belongs_at(opening, event, place))
            continue;
        struct meter *meter = add_meter(opening, event, place);
        if (!meter->is_absent && !spec_of(opening, event)->tool && !probe_tally_takes(opening->options, event))
            TRY(open_counter(opening, group, meter));
    }
    return NULL;
}

/* With no hardware event beside it, each kind's copy would follow a thread to every core, and count twice. */
static void leave_out_stray_copies(struct opening *opening, size_t first_meter)
{
    struct counting *counting = opening->counting;
    struct meter *meters = counting->meters.items;
    for (size_t i = first_meter; i < counting->meters.count; i++)
        if (meters[i].fd >= 0 && !spec_of(opening, meters[i].event)->is_copy)
            return;
    for (size_t i = first_meter; i < counting->meters.count; i++) {
        struct meter *meter = &meters[i];
        if (meter->fd < 0)
            continue;
        close_at_exit_of_scope(&meter->fd);
        *meter = (struct meter){meter->event, meter->tid, meter->cpu, .is_absent = true, .fd = -1};
        struct error **absence = &counting->absences.items[meter->event];
        if (!*absence)
            *absence = error_hint(error_new("no hardware event of the group keeps it to one kind of core"),
                                  "Count it outside the group.");
    }
}

static struct error *open_group_everywhere(struct opening *opening, struct group *group)
{
    struct counting *counting = opening->counting;
    size_t count_at_start = counting->meters.count;
    vec_foreach (place, &opening->places) {
        size_t count_before = counting->meters.count;
        struct error *error = open_group_at(opening, group, place);
        if (error && error->number != ESRCH)
            return error;
        if (error)
            keep_first_meters(counting, count_before);
        error_free(error);
    }
    if (group->must_split)
        keep_first_meters(counting, count_at_start);
    else if (counting->meters.count == 0)
        return error_new("the tasks to count have already ended");
    else if (counts_threads(opening))
        leave_out_stray_copies(opening, count_at_start);
    return NULL;
}

static struct error *open_group(struct opening *opening, size_t first, size_t size)
{
    struct group group = {first, size};
    for (size_t event = first; event < first + size; event++)
        group.may_split |= spec_of(opening, event)->is_weak_group;
    TRY(open_group_everywhere(opening, &group));
    for (size_t event = first; group.must_split && event < first + size; event++)
        TRY(open_group_everywhere(opening, &(struct group){event, 1}));
    return NULL;
}

static char *read_thread_name(int32_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/comm", tid);
    char *name = file_read_line(path);
    return name ? name : xstrdup("unknown");
}

static void complete_thread_meter(struct opening *opening, const struct planned_event *plan, struct meter *meter)
{
    const struct event_spec *spec = spec_of(opening, meter->event);
    if (opening->options->per_thread)
        meter->thread_name = read_thread_name(meter->tid);
    if (spec->is_hybrid && meter->fd >= 0) {
        struct perf_event_attr model = plan->attempt.whole.attr;
        model.enable_on_exec = plan->attempt.starts_on_exec;
        meter->has_residence =
            residence_watch(&opening->counting->residence, spec->pmu, &plan->cpus, meter->tid, &model);
    }
}

static void opening_free(struct opening *opening)
{
    vec_foreach (plan, &opening->plans)
        vec_free(&plan->cpus);
    vec_free(&opening->plans);
    vec_free(&opening->places);
}

struct error *counting_open(struct counting *counting, const struct counting_options *options, int32_t command_pid,
                            bool starts_on_exec)
{
    CLEANUP(opening_free) struct opening opening = {.counting = counting, .options = options};
    size_t event_count = options->events->events.count;
    counting->events = options->events;
    if (!options->keeps_file_limit)
        counting->file_limit = file_limit_raise();
    list_places(&opening, command_pid);
    for (size_t event = 0; event < event_count; event++)
        TRY(plan_event(&opening, event, starts_on_exec));
    for (size_t first = 0, size; first < event_count; first += size) {
        size = max_u64(spec_of(&opening, first)->group_size, 1);
        TRY(open_group(&opening, first, size));
    }
    if (event_count && counts_threads(&opening))
        vec_foreach (meter, &counting->meters)
            complete_thread_meter(&opening, &opening.plans.items[meter->event], meter);
    return probe_tally_open(counting, options, command_pid, starts_on_exec, &counting->probes);
}
