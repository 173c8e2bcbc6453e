#include "capture/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/fallback.h"

/* Bounds the chase after a process that makes threads faster than they can be attached. */
#define ATTACH_ROUNDS 16

struct opening {
    struct counters *counters;
    const struct counters_request *request;
    struct fallbacks fallbacks;
};

static struct error *keep(struct counters *counters, int fd, struct event *event, const ring_set *rings, size_t ring)
{
    vec_push(&counters->all, (struct counter){.fd = fd, .event = event->index, .ring = (uint32_t)ring});
    uint64_t *id = &vec_last(&counters->all)->id;
    if (ioctl(fd, PERF_EVENT_IOC_ID, id) != 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->items[ring].fd) != 0)
        return error_system(errno, "cannot connect '%s' to its buffer", event->name);
    recording_add_event_id(counters->recording, event, *id);
    return NULL;
}

static struct error *explain(int number, const char *name, const struct event *event, struct event_scope scope)
{
    if (number == ESRCH)
        return error_system(number, "cannot attach to task %d", scope.tid);
    struct permissions permissions = permissions_read();
    return refusal_explain(&(struct refusal){number, name, &event->attr, scope}, &permissions);
}

/* An event may change only until its first counter has opened. */
static int open_or_fall_back(struct opening *opening, struct event *event, struct event_scope scope, int group_fd)
{
    for (;;) {
        int fd = event_open(&event->attr, scope, group_fd);
        if (fd >= 0 || event->ids.count || !fall_back(&opening->fallbacks, opening->request->events, event, -fd))
            return fd;
    }
}

static struct error *open_events(struct opening *opening, int32_t tid, size_t ring)
{
    const ring_set *rings = opening->request->rings;
    struct event_scope scope = {tid, rings->items[ring].cpu};
    int leader_fd = NO_GROUP;
    vec_foreach (item, &opening->counters->recording->events) {
        struct event *event = *item;
        bool leads = event->leader == event;
        const char *name_as_asked = event->name;
        int fd = open_or_fall_back(opening, event, scope, leads ? NO_GROUP : leader_fd);
        if (fd < 0)
            return explain(-fd, name_as_asked, event, scope);
        if (leads)
            leader_fd = fd;
        TRY(keep(opening->counters, fd, event, rings, ring));
    }
    return NULL;
}

static struct error *open_on_chosen_cpus(struct opening *opening, int32_t tid)
{
    const struct counters_request *request = opening->request;
    for (size_t ring = 0; ring < request->rings->count; ring++)
        if (id_set_has(&request->sampling->target->cpus, request->rings->items[ring].cpu))
            TRY(open_events(opening, tid, ring));
    return NULL;
}

/* A task that is sampled on one CPU may have mapped its code on another. Those records pass for the first event's. */
static struct error *track_other_cpus(struct opening *opening)
{
    const struct counters_request *request = opening->request;
    struct event *first = opening->counters->recording->events.items[0];
    union event_attr tracker = first->whole_attr;
    tracker.attr.type = PERF_TYPE_SOFTWARE;
    tracker.attr.config = PERF_COUNT_SW_DUMMY;
    tracker.attr.precise_ip = 0;
    tracker.attr.context_switch = false;
    for (size_t ring = 0; ring < request->rings->count; ring++) {
        struct event_scope scope = {ANY_TASK, request->rings->items[ring].cpu};
        if (id_set_has(&request->sampling->target->cpus, scope.cpu))
            continue;
        int fd = event_open(&tracker.attr, scope, NO_GROUP);
        if (fd < 0)
            return explain(-fd, first->name, first, scope);
        TRY(keep(opening->counters, fd, first, request->rings, ring));
    }
    return NULL;
}

static struct error *attach_new_threads(struct opening *opening, id_set *attached)
{
    AUTO_VEC id_set threads = {0};
    target_list_threads(opening->request->sampling->target, &threads);
    vec_foreach (tid, &threads) {
        if (id_set_has(attached, *tid))
            continue;
        id_set_add(attached, *tid);
        struct error *error = open_on_chosen_cpus(opening, *tid);
        if (error && error->number != ESRCH)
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
    return opening->counters->all.count ? NULL : error_new("the tasks to record have already ended");
}

static struct recording *make_events(const struct counters_request *request)
{
    struct recording *recording = recording_new();
    for (size_t index = 0; index < request->events->events.count; index++) {
        const struct event_spec *spec = &request->events->events.items[index];
        union event_attr whole = sampling_attribute(request->sampling, request->events, index);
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

static void allow_most_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static struct error *open_for_target(struct opening *opening)
{
    enum target_kind kind = opening->request->sampling->target->kind;
    if (kind == TARGET_COMMAND)
        return open_on_chosen_cpus(opening, opening->request->command_pid);
    if (kind == TARGET_TASKS)
        return attach(opening);
    TRY(open_on_chosen_cpus(opening, ANY_TASK));
    return track_other_cpus(opening);
}

struct error *counters_open(struct counters *counters, const struct counters_request *request)
{
    struct opening opening = {.counters = counters, .request = request};
    allow_most_open_files();
    counters->recording = make_events(request);
    TRY(open_for_target(&opening));
    counters->misses_kernel = opening.fallbacks.to_user_space;
    fallbacks_tell(&opening.fallbacks, request->notifier);
    return NULL;
}

void counters_close(struct counters *counters)
{
    vec_foreach (counter, &counters->all)
        close(counter->fd);
    vec_free(&counters->all);
    recording_freep(&counters->recording);
}

static void control_all(const struct counters *counters, unsigned long request)
{
    vec_foreach (counter, &counters->all)
        ioctl(counter->fd, request, 0);
}

void counters_enable(const struct counters *counters)
{
    control_all(counters, PERF_EVENT_IOC_ENABLE);
}

void counters_disable(const struct counters *counters)
{
    control_all(counters, PERF_EVENT_IOC_DISABLE);
}

int counters_find_living(struct counters *counters)
{
    for (; counters->ended < counters->all.count; counters->ended++) {
        struct pollfd state = {.fd = counters->all.items[counters->ended].fd};
        if (poll(&state, 1, 0) <= 0)
            return state.fd;
    }
    return -1;
}

uint64_t counter_read_lost(const struct counter *counter)
{
    struct {
        uint64_t value, id, lost;
    } reading;
    return read(counter->fd, &reading, sizeof reading) == sizeof reading ? reading.lost : 0;
}
