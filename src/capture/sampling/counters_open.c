/* Decides where each event is sampled, and opens its counters. */
#include "capture/sampling/counters.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/fallback.h"
#include "capture/sampling/attribute.h"
#include "capture/sampling/blame.h"
#include "events/temporary_probe.h"

/* Bounds the chase after a process that makes threads faster than they can be attached. */
#define ATTACH_ROUNDS 16

struct opening {
    struct counters *counters;
    const struct counters_request *request;
    struct fallbacks fallbacks;
    VEC(id_set) cpus_by_event;
    bool has_trackers;        /* everywhere, and the first event leaves the tracking to them */
    struct event_spec *unfit; /* the leader of a weak group that did not open */
    size_t forbidden_threads; /* of a user's */
};

static bool is_trace(const struct opening *opening, size_t event)
{
    return aux_kind_of(&opening->request->events->events.items[event]);
}

static bool is_traced_per_thread(const struct opening *opening, size_t event)
{
    return is_trace(opening, event) && opening->request->aux->plan.options.per_thread;
}

static struct error *keep(struct opening *opening, struct counter counter, const struct counter_recipe *recipe)
{
    struct counters *counters = opening->counters;
    struct event *event = counters->recording->events.items[counter.event];
    const struct perf_event_attr *attr = &recipe->whole.attr;
    bool has_own_ring = !counter.is_tracker && is_trace(opening, counter.event);
    counter.counts_losses = attr->read_format & PERF_FORMAT_LOST;
    counter.is_on = !attr->disabled;
    if (opening->request->sampling->target->kind == TARGET_CPUS && !has_own_ring &&
        !(attr->sample_type & PERF_SAMPLE_READ))
        counter.recipe = xmemdup(recipe, sizeof *recipe);
    vec_push(&counters->all, counter);
    uint64_t *id = &vec_last(&counters->all)->id;
    if (ioctl(counter.fd, PERF_EVENT_IOC_ID, id) != 0 ||
        (!has_own_ring &&
         ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, opening->request->rings->items[counter.ring].fd) != 0))
        return error_system(errno, "cannot connect '%s' to its buffer", event->name);
    recording_add_event_id(counters->recording, event, *id);
    return NULL;
}

static struct error *explain(const struct refusal *refusal, bool is_group_member)
{
    if (refusal->number == ESRCH)
        return error_system(ESRCH, "cannot attach to task %d", refusal->scope.tid);
    struct error *error = blame_refusal(refusal, is_group_member);
    error->number = refusal->number;
    return error;
}

/* A thread that is born during an enabling can inherit the disabled state, so running tasks get counters that are on.
 */
static bool attaches(const struct opening *opening)
{
    return opening->request->sampling->target->kind == TARGET_TASKS;
}

static bool is_wide(const struct opening *opening, const struct event *event)
{
    return family_is_wide(&opening->counters->family, event->index);
}

/* An event may change only until its first counter has opened. */
static int open_or_fall_back(struct opening *opening, struct event *event, struct event_scope scope, int group_fd,
                             union event_attr *given)
{
    for (;;) {
        *given = event->whole_attr;
        if (group_fd == NO_GROUP) { /* as the second opening of a member is */
            given->attr.disabled = event->leader->attr.disabled;
            given->attr.enable_on_exec = event->leader->attr.enable_on_exec;
        }
        given->attr.disabled &= !attaches(opening) || opening->request->starts_off || is_trace(opening, event->index);
        if (is_wide(opening, event)) {
            given->attr.disabled &= opening->request->starts_off;
            given->attr.inherit = given->attr.enable_on_exec = false;
        }
        if (opening->has_trackers && event->index == 0)
            attribute_drop_tracking(&given->attr);
        int fd = event_open(&given->attr, scope, group_fd);
        if (fd >= 0 || event->ids.count || !fall_back(&opening->fallbacks, opening->request->events, event, -fd))
            return fd;
        event_compute_layout(event);
    }
}

/* A trace that starts before it has a buffer stops at once. */
static struct error *connect_trace(const struct opening *opening, int fd, struct event_scope scope)
{
    TRY(aux_buffers_connect(opening->request->aux, fd, scope));
    if (attaches(opening) && !opening->request->starts_off)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return NULL;
}

static struct error *open_event(struct opening *opening, struct event *event, int32_t tid, uint32_t ring, int group_fd)
{
    const struct counters_request *request = opening->request;
    struct event_spec *specs = request->events->events.items, *spec = &specs[event->index];
    int32_t cpu = is_traced_per_thread(opening, event->index) ? EVERY_CPU : request->rings->items[ring].cpu;
    struct event_scope scope =
        tid == ANY_TASK ? cgroup_scope_of(request->cgroups, event->index, cpu) : (struct event_scope){tid, cpu};
    const char *name_as_asked = event->name;
    union event_attr given;
    int fd = open_or_fall_back(opening, event, scope, group_fd, &given);
    if (fd < 0) {
        if (spec->probe)
            TRY(error_wrap(temporary_probe_blame(spec->probe, -fd), "cannot use '%s'", name_as_asked));
        if (group_fd != NO_GROUP && fd != -ESRCH && (spec->is_weak_group || specs[spec->leader].is_weak_group))
            opening->unfit = &specs[spec->leader];
        return explain(&(struct refusal){-fd, name_as_asked, &given.attr, scope}, group_fd != NO_GROUP);
    }
    int filter_failure = spec->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, spec->filter) != 0 ? errno : 0;
    TRY(keep(opening, (struct counter){.fd = fd, .event = event->index, .ring = ring},
             &(struct counter_recipe){given, scope, group_fd, spec->filter}));
    if (filter_failure)
        return error_hint(
            error_system(filter_failure, "the kernel refused the filter '%s' of '%s'", spec->filter, event->name),
            is_trace(opening, event->index)
                ? "A filter with a file needs a command or tasks, and one without it the kernel's addresses."
                : "A tracepoint's format file in tracefs lists the fields that a filter can test.");
    return is_trace(opening, event->index) ? connect_trace(opening, fd, scope) : NULL;
}

static bool is_wanted_on(const struct opening *opening, const struct event *event, int32_t cpu)
{
    if (is_traced_per_thread(opening, event->index))
        return cpu == opening->request->rings->items[0].cpu;
    return id_set_has(&opening->request->sampling->target->cpus, cpu) &&
           id_set_has(&opening->cpus_by_event.items[event->index], cpu) &&
           id_set_has(&opening->cpus_by_event.items[event->leader->index], cpu);
}

static bool belongs_at(const struct opening *opening, const struct event *event, int32_t tid, uint32_t ring)
{
    return is_wanted_on(opening, event, opening->request->rings->items[ring].cpu) &&
           (!opening->counters->family.is_wide.count || is_wide(opening, event) == (tid == ANY_TASK));
}

static struct error *open_events(struct opening *opening, int32_t tid, uint32_t ring)
{
    int leader_fd = NO_GROUP;
    vec_foreach (item, &opening->counters->recording->events) {
        struct event *event = *item;
        if (!belongs_at(opening, event, tid, ring))
            continue;
        bool leads = event->leader == event;
        TRY(open_event(opening, event, tid, ring, leads ? NO_GROUP : leader_fd));
        if (leads)
            leader_fd = vec_last(&opening->counters->all)->fd;
    }
    return NULL;
}

/* Uprobes are then opened once more: see echo.h. */
static struct error *open_on_every_cpu(struct opening *opening, int32_t tid)
{
    size_t ring_count = opening->request->rings->count;
    for (uint32_t ring = 0; ring < ring_count; ring++)
        TRY(open_events(opening, tid, ring));
    vec_foreach (event, &opening->counters->recording->events) {
        const struct written_probe *probe = opening->request->events->events.items[(*event)->index].probe;
        if (!probe || !probe->file || !echo_suits(&(*event)->attr) || ring_count == 1)
            continue;
        map_set_number(&opening->counters->family.echoes.doubled_events, (*event)->index, true);
        for (uint32_t ring = 0; ring < ring_count; ring++)
            if (belongs_at(opening, *event, tid, ring))
                TRY(open_event(opening, *event, tid, ring, NO_GROUP));
    }
    return NULL;
}

static struct error *open_tracker(struct opening *opening, int32_t tid, uint32_t ring)
{
    const struct sampling *sampling = opening->request->sampling;
    const struct event *first = opening->counters->recording->events.items[0];
    struct event_scope scope = {tid, opening->request->rings->items[ring].cpu};
    union event_attr tracker = attribute_of_tracker(sampling, &first->attr);
    tracker.attr.disabled = !attaches(opening);
    tracker.attr.context_switch &= id_set_has(&sampling->target->cpus, scope.cpu);
    int fd;
    do
        fd = event_open(&tracker.attr, scope, NO_GROUP);
    while (fd == -EINVAL && drop_newest_feature(&tracker.attr));
    if (fd < 0)
        return explain(&(struct refusal){-fd, first->name, &tracker.attr, scope}, false);
    return keep(opening, (struct counter){.fd = fd, .ring = ring, .is_tracker = true},
                &(struct counter_recipe){tracker, scope, NO_GROUP});
}

/* A task that is sampled on one CPU may have mapped its code on another, so every CPU is tracked. */
static struct error *open_for_task(struct opening *opening, int32_t tid)
{
    const ring_set *rings = opening->request->rings;
    const struct event *first = opening->counters->recording->events.items[0];
    TRY(open_on_every_cpu(opening, tid));
    for (uint32_t ring = 0; ring < rings->count; ring++)
        if (opening->has_trackers || !is_wanted_on(opening, first, rings->items[ring].cpu))
            TRY(open_tracker(opening, tid, ring));
    return NULL;
}

/* Some of a user's processes, such as those that hold keys, may be traced by nobody but root. */
static bool may_leave_out(struct opening *opening, const struct error *error)
{
    bool is_forbidden = error->number == EACCES && opening->request->sampling->target->is_of_user;
    opening->forbidden_threads += is_forbidden;
    return is_forbidden || error->number == ESRCH;
}

static struct error *attach_new_threads(struct opening *opening, id_set *attached)
{
    AUTO_VEC id_set threads = {0};
    target_list_threads(opening->request->sampling->target, &threads);
    vec_foreach (tid, &threads) {
        if (id_set_has(attached, *tid))
            continue;
        id_set_add(attached, *tid);
        family_add(&opening->counters->family, *tid);
        struct error *error = open_for_task(opening, *tid);
        if (error && !may_leave_out(opening, error))
            return error;
        error_free(error);
    }
    return NULL;
}

/* A thread whose parent had no counters yet inherits none, so the list is read until it holds nothing new. */
static struct error *attach(struct opening *opening)
{
    AUTO_VEC id_set attached = {0};
    for (int round = 0; round < ATTACH_ROUNDS; round++) {
        size_t count_before = attached.count;
        TRY(attach_new_threads(opening, &attached));
        if (attached.count == count_before)
            break;
        opening->counters->may_overlap = round > 0;
    }
    if (opening->forbidden_threads && attached.count && opening->counters->all.count == opening->counters->ended)
        TRY(open_for_task(opening, attached.items[0])); /* for the reason */
    if (opening->forbidden_threads)
        notify_warning(opening->request->notifier, "leaving out %zu threads that may not be traced",
                       opening->forbidden_threads);
    return opening->counters->all.count > opening->counters->ended
               ? NULL
               : error_new("the tasks to record have already ended");
}

static struct recording *make_events(const struct counters_request *request)
{
    struct recording *recording = recording_new();
    for (size_t index = 0; index < request->events->events.count; index++) {
        const struct event_spec *spec = &request->events->events.items[index];
        union event_attr whole = attribute_of_event(request->sampling, request->events, index);
        whole.attr.enable_on_exec &= !request->starts_off;
        if (spec->most_precise)
            whole.attr.precise_ip = HIGHEST_PRECISION;
        struct event *event = recording_add_event(recording, &whole.attr);
        recording_name_event(recording, event, spec->name);
        event->leader = recording->events.items[spec->leader];
        event->group_size = (uint32_t)spec->group_size;
        event->group_name = spec->group_name;
    }
    return recording;
}

static struct error *find_cpus(struct opening *opening, const struct event_spec *spec)
{
    const struct target *target = opening->request->sampling->target;
    vec_push(&opening->cpus_by_event, (id_set){0});
    id_set *cpus = vec_last(&opening->cpus_by_event);
    if (!spec->pmu || !spec->pmu->cpus) {
        vec_foreach (cpu, &target->online_cpus)
            id_set_add(cpus, *cpu);
    } else if (*spec->pmu->cpus) {
        TRY(id_set_parse_cpus(cpus, spec->pmu->cpus));
    }
    return NULL;
}

/* Whether the first event sees every task that any event samples, all the time. */
static bool first_event_can_track(const struct counters_request *request)
{
    vec_foreach (event, &request->sampling->events)
        if (event->inherits && !request->sampling->events.items[0].inherits)
            return false;
    return !request->events->events.items[0].probe && !request->may_be_switched && !request->aux->plan.kind &&
           !cgroup_name_of(request->cgroups, 0);
}

/* They come before all else, so that the counters of tasks follow in one run. */
static struct error *open_wide_events(struct opening *opening)
{
    struct family *family = &opening->counters->family;
    family_choose_wide(family, opening->counters->recording, opening->request->events);
    if (!family->is_wide.count)
        return NULL;
    opening->has_trackers = true;
    TRY(open_on_every_cpu(opening, ANY_TASK));
    opening->counters->ended = opening->counters->all.count;
    return NULL;
}

static struct error *open_for_target(struct opening *opening)
{
    const struct counters_request *request = opening->request;
    opening->counters->file_limit = file_limit_raise();
    opening->counters->recording = make_events(request);
    enum target_kind kind = request->sampling->target->kind;
    if (kind != TARGET_CPUS)
        TRY(open_wide_events(opening));
    if (kind == TARGET_TASKS)
        return attach(opening);
    return open_for_task(opening, kind == TARGET_COMMAND ? request->command_pid : ANY_TASK);
}

static struct error *split_unfit_group(struct opening *opening)
{
    const struct counters_request *request = opening->request;
    struct event_spec *leader = TAKE(opening->unfit);
    notify_warning(request->notifier, "the weak group of '%s' does not open, so each event is sampled alone",
                   leader->name);
    for (size_t i = 0, size = leader->group_size, first = leader->leader; i < size; i++) {
        leader[i].leader = first + i;
        leader[i].group_size = 1;
        leader[i].group_name = NULL;
    }
    return sampling_regroup(request->sampling, request->events);
}

/* As with -C 1 and an event of the cores that CPU 1 is not. One of several that a word stands for may be idle. */
static struct error *check_all_opened(const struct opening *opening)
{
    const struct event_list *list = opening->request->events;
    AUTO_FREE bool *is_open = xcalloc(list->events.count, sizeof *is_open);
    vec_foreach (counter, &opening->counters->all)
        is_open[list->events.items[counter->event].first_alike] |= !counter->is_tracker;
    vec_foreach (spec, &list->events)
        if (!is_open[spec->first_alike])
            return error_hint(error_new("cannot sample '%s': it counts on none of the chosen CPUs", spec->name),
                              "Its CPUs are %s.", spec->pmu && spec->pmu->cpus ? spec->pmu->cpus : "its leader's");
    return NULL;
}

static void opening_free(struct opening *opening)
{
    vec_foreach (cpus, &opening->cpus_by_event)
        vec_free(cpus);
    vec_free(&opening->cpus_by_event);
}

struct error *counters_open(struct counters *counters, const struct counters_request *request)
{
    CLEANUP(opening_free) struct opening opening = {counters, request, .has_trackers = !first_event_can_track(request)};
    vec_foreach (spec, &request->events->events)
        TRY(find_cpus(&opening, spec));
    for (struct error *error; (error = open_for_target(&opening));) {
        if (!opening.unfit)
            return error;
        error_free(error);
        aux_buffers_close(request->aux);
        counters_close(counters);
        TRY(split_unfit_group(&opening));
        opening.has_trackers = !first_event_can_track(request);
    }
    TRY(check_all_opened(&opening));
    counters->misses_kernel = opening.fallbacks.to_user_space;
    fallbacks_tell(&opening.fallbacks, request->notifier);
    family_tell(&counters->family, request->notifier);
    return NULL;
}
