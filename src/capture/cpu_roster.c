#include "capture/cpu_roster.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/event_open.h"

#define CALL_INTERVAL_MS 2000

void cpu_roster_open(struct cpu_roster *roster, const struct target *target, const struct notifier *notifier)
{
    *roster = (struct cpu_roster){notifier, .wants_newcomers = target->cpus.count == target->online_cpus.count,
                                  .called_at_ms = monotonic_ms()};
    vec_foreach (cpu, &target->online_cpus)
        id_set_add(&roster->known, *cpu);
    if (target->kind != TARGET_CPUS)
        return;
    struct perf_event_attr attr = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    vec_foreach (cpu, &target->cpus) {
        int fd = event_open(&attr, (struct event_scope){ANY_TASK, *cpu}, NO_GROUP);
        if (fd >= 0)
            vec_push(&roster->witnesses, (struct cpu_witness){*cpu, fd});
    }
}

void cpu_roster_close(struct cpu_roster *roster)
{
    vec_foreach (witness, &roster->witnesses)
        if (witness->fd >= 0)
            close(witness->fd);
    vec_free(&roster->witnesses);
    vec_free(&roster->known);
}

static uint64_t time_enabled(int fd)
{
    struct {
        uint64_t value, time;
    } reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading.time : 0;
}

/* The pause is for a clock that advances in steps. */
static bool stands_still(int fd)
{
    enum {
        LONGEST_TICK_US = 10000
    };
    uint64_t time = time_enabled(fd);
    if (time_enabled(fd) != time)
        return false;
    usleep(LONGEST_TICK_US);
    return time_enabled(fd) == time;
}

static void tell_of_departures(struct cpu_roster *roster)
{
    vec_foreach (witness, &roster->witnesses) {
        if (witness->fd < 0 || !stands_still(witness->fd))
            continue;
        notify_warning(roster->notifier,
                       "CPU %d went offline after %.1f s; even if it returns, only a new recording will see it",
                       witness->cpu, (double)time_enabled(witness->fd) / 1e9);
        close(witness->fd);
        witness->fd = -1;
    }
}

static void tell_of_newcomers(struct cpu_roster *roster)
{
    AUTO_VEC id_set online = {0};
    error_free(id_set_add_online_cpus(&online)); /* It has been read before. */
    vec_foreach (cpu, &online) {
        if (!id_set_has(&roster->known, *cpu))
            notify_warning(roster->notifier,
                           "CPU %d has come online, and only a new recording will see what runs there", *cpu);
        id_set_add(&roster->known, *cpu);
    }
}

void cpu_roster_call(struct cpu_roster *roster, bool is_last)
{
    uint64_t now = monotonic_ms();
    if (!is_last && now - roster->called_at_ms < CALL_INTERVAL_MS)
        return;
    roster->called_at_ms = now;
    tell_of_departures(roster);
    if (roster->wants_newcomers)
        tell_of_newcomers(roster);
}
