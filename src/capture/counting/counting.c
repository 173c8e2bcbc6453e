#include "capture/counting/counting.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/counting/probes.h"

/* The kernel answers ECHILD while a child of the task is gaining or losing its copy of a group. */
#define READ_ATTEMPTS 1000

struct single_reading {
    uint64_t value, enabled_ns, running_ns;
};

struct group_reading {
    uint64_t member_count, enabled_ns, running_ns;
    struct {
        uint64_t value, id;
    } members[];
};

static const struct event_spec *event_of(const struct counting *counting, const struct meter *meter)
{
    return &counting->events->events.items[meter->event];
}

uint64_t meter_wanted_ns(const struct meter *meter, const struct event_spec *event)
{
    uint64_t wanted_ns = meter->has_residence ? meter->residence_ns : event->is_hybrid ? 0 : meter->enabled_ns;
    return max_u64(wanted_ns, meter->running_ns);
}

void counting_close(struct counting *counting)
{
    probe_tally_close(counting->probes);
    vec_foreach (meter, &counting->meters) {
        close_at_exit_of_scope(&meter->fd);
        free(meter->thread_name);
    }
    vec_foreach (absence, &counting->absences)
        error_free(*absence);
    vec_free(&counting->meters);
    vec_free(&counting->absences);
    residence_close(&counting->residence);
    file_limit_restore(&counting->file_limit);
    *counting = (struct counting){0};
}

bool counting_switch(const struct counting *counting, const char *event_name, bool on)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    bool found = !event_name;
    vec_foreach (meter, &counting->meters) {
        bool is_meant = event_name ? text_equals(event_of(counting, meter)->name, event_name) : meter->leads;
        if (is_meant && meter->fd >= 0)
            ioctl(meter->fd, request, on && !event_name ? PERF_IOC_FLAG_GROUP : 0);
        found |= is_meant;
    }
    probe_tally_switch(counting->probes, event_name, on);
    if (!event_name)
        residence_switch(&counting->residence, request);
    return found;
}

/* A pinned event that lost its counter reads as empty, which leaves the buffer as it was. */
static int read_counter(int fd, void *buffer, size_t size)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        if (read(fd, buffer, size) >= 0)
            return 0;
        if (errno != ECHILD && errno != EINTR)
            break;
        sched_yield();
    }
    return errno;
}

static int read_single(struct meter *meter)
{
    struct single_reading reading = {meter->value, meter->enabled_ns, meter->running_ns};
    int failure = read_counter(meter->fd, &reading, sizeof reading);
    meter->value = reading.value;
    meter->enabled_ns = reading.enabled_ns;
    meter->running_ns = reading.running_ns;
    return failure;
}

static int read_group(const struct counting *counting, struct meter *leader)
{
    size_t most_members = counting->events->events.items[event_of(counting, leader)->leader].group_size;
    AUTO_FREE struct group_reading *reading = NULL;
    size_t size = sizeof *reading + most_members * sizeof reading->members[0];
    reading = xcalloc(1, size);
    int failure = read_counter(leader->fd, reading, size);
    struct meter *member = leader;
    for (size_t index = 0; index < reading->member_count; member++) {
        if (member->fd < 0)
            continue;
        member->value = reading->members[index++].value;
        member->enabled_ns = reading->enabled_ns;
        member->running_ns = reading->running_ns;
    }
    return failure;
}

struct error *counting_read(struct counting *counting)
{
    vec_foreach (meter, &counting->meters) {
        int failure = !meter->leads ? 0 : meter->reads_group ? read_group(counting, meter) : read_single(meter);
        if (failure)
            return error_system(failure, "cannot read the counter of '%s'", event_of(counting, meter)->name);
    }
    probe_tally_read(counting->probes);
    residence_read(&counting->residence);
    vec_foreach (meter, &counting->meters) {
        if (!meter->has_residence)
            continue;
        uint64_t residence_ns = residence_of(&counting->residence, event_of(counting, meter)->pmu, meter->tid);
        meter->residence_ns = max_u64(meter->running_ns, min_u64(residence_ns, meter->enabled_ns));
    }
    return NULL;
}
