#include "capture/counting/residence.h"

#include <sys/ioctl.h>
#include <unistd.h>

static uint64_t key_of(const struct pmu *pmu, int32_t tid)
{
    return (uint64_t)pmu->type << 32 | (uint32_t)tid;
}

static void keep_first_clocks(struct residence *residence, size_t count)
{
    while (residence->clocks.count > count)
        close(residence->clocks.items[--residence->clocks.count].fd);
}

bool residence_watch(struct residence *residence, const struct pmu *pmu, const id_set *cpus, int32_t tid,
                     const struct perf_event_attr *counter)
{
    uint64_t key = key_of(pmu, tid);
    if (map_get(&residence->watched, key).number)
        return true;
    const struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof clock,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = true,
        .inherit = counter->inherit,
        .enable_on_exec = counter->enable_on_exec,
        .exclude_kernel = true,
    };
    size_t count_before = residence->clocks.count;
    vec_foreach (cpu, cpus) {
        int fd = event_open(&clock, (struct event_scope){tid, *cpu}, NO_GROUP);
        if (fd < 0) {
            keep_first_clocks(residence, count_before);
            return false;
        }
        vec_push(&residence->clocks, (struct residence_clock){key, fd});
    }
    map_set_number(&residence->watched, key, true);
    return true;
}

void residence_switch(const struct residence *residence, unsigned long request)
{
    vec_foreach (clock, &residence->clocks)
        ioctl(clock->fd, request, 0);
}

void residence_read(struct residence *residence)
{
    map_free(&residence->totals);
    vec_foreach (clock, &residence->clocks) {
        struct {
            uint64_t value, running_ns;
        } reading;
        if (read(clock->fd, &reading, sizeof reading) == sizeof reading)
            map_set_number(&residence->totals, clock->key,
                           map_get(&residence->totals, clock->key).number + reading.running_ns);
    }
}

uint64_t residence_of(const struct residence *residence, const struct pmu *pmu, int32_t tid)
{
    return map_get(&residence->totals, key_of(pmu, tid)).number;
}

void residence_close(struct residence *residence)
{
    keep_first_clocks(residence, 0);
    vec_free(&residence->clocks);
    map_free(&residence->watched);
    map_free(&residence->totals);
}
