#include "capture/sampling/counters.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/file.h"

void counters_close(struct counters *counters)
{
    vec_foreach (counter, &counters->all) {
        close(counter->fd);
        free(counter->recipe);
    }
    file_limit_restore(&counters->file_limit);
    vec_free(&counters->all);
    family_free(&counters->family);
    recording_freep(&counters->recording);
    counters->recording = NULL;
}

static void switch_counter(struct counter *counter, bool is_on)
{
    counter->is_on = is_on;
    ioctl(counter->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void counters_start_tracking(const struct counters *counters)
{
    vec_foreach (counter, &counters->all)
        if (counter->is_tracker)
            switch_counter(counter, true);
}

/* Members come before their leader, so that a group starts whole. */
void counters_switch(const struct counters *counters, const struct event *event, bool is_on)
{
    for (size_t i = 0; i < counters->all.count; i++) {
        struct counter *counter = &counters->all.items[is_on ? counters->all.count - 1 - i : i];
        if (!counter->is_tracker && (!event || counter->event == event->index))
            switch_counter(counter, is_on);
    }
}

void counters_stop(const struct counters *counters)
{
    vec_foreach (counter, &counters->all)
        switch_counter(counter, false);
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
    uint64_t earlier = __atomic_load_n(&counter->lost_before_revival, __ATOMIC_ACQUIRE);
    bool is_read = counter->counts_losses && read(counter->fd, &reading, sizeof reading) == sizeof reading;
    return earlier + (is_read ? reading.lost : 0);
}

bool counters_count_losses(const struct counters *counters)
{
    vec_foreach (counter, &counters->all)
        if (!counter->counts_losses)
            return false;
    return true;
}

/* Such a counter reads as empty, before the kernel looks at the size of the buffer. */
void counters_tell_of_evictions(const struct counters *counters, const struct notifier *notifier)
{
    vec_foreach (event, &counters->recording->events) {
        bool is_evicted = false;
        for (size_t i = 0; (*event)->attr.pinned && i < counters->all.count; i++) {
            const struct counter *counter = &counters->all.items[i];
            char byte;
            is_evicted |= !counter->is_tracker && counter->event == (*event)->index && read(counter->fd, &byte, 1) == 0;
        }
        if (is_evicted)
            notify_warning(notifier, "the pinned event '%s' lost its place on the processor, and has missed samples",
                           (*event)->name);
    }
}

/* The descriptor keeps its number, which other threads use. */
static bool revive(struct counter *counter, struct ring *ring)
{
    const struct counter_recipe *recipe = counter->recipe;
    union event_attr whole = recipe->whole;
    whole.attr.disabled = true;
    AUTO_CLOSE int fd = event_open(&whole.attr, recipe->scope, recipe->group_fd);
    uint64_t id, lost = counter_read_lost(counter);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        (recipe->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, recipe->filter) != 0) ||
        dup3(fd, counter->fd, O_CLOEXEC) < 0)
        return false;
    __atomic_store_n(&counter->lost_before_revival, lost, __ATOMIC_RELEASE);
    if (whole.attr.sample_type & PERF_SAMPLE_IDENTIFIER)
        ring_add_alias(ring, id, counter->id);
    return true;
}

bool counters_can_be_revived(const struct counters *counters)
{
    vec_foreach (counter, &counters->all)
        if (!counter->recipe)
            return false;
    return true;
}

bool counters_revive(const struct counters *counters, const ring_set *rings, int32_t cpu)
{
    vec_foreach (counter, &counters->all)
        if (rings->items[counter->ring].cpu == cpu && !revive(counter, &rings->items[counter->ring]))
            return false;
    for (size_t i = counters->all.count; i--;) {
        const struct counter *counter = &counters->all.items[i];
        if (counter->is_on && rings->items[counter->ring].cpu == cpu)
            ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return true;
}
