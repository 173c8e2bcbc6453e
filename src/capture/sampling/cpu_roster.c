#include "capture/sampling/cpu_roster.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define CALL_INTERVAL_MS 500
#define CALLS_PER_CENSUS 8

static struct cpu_witness open_witness(int32_t cpu)
{
    const struct perf_event_attr attr = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int fd = event_open(&attr, (struct event_scope){ANY_TASK, cpu}, NO_GROUP);
    return (struct cpu_witness){cpu, fd < 0 ? -1 : fd, monotonic_ms()};
}

void cpu_roster_open(struct cpu_roster *roster, const struct counters *counters, const struct counters_request *request)
{
    const struct target *target = request->sampling->target;
    *roster = (struct cpu_roster){counters, request->rings, request->notifier,
                                  .wants_newcomers = target->cpus.count == target->online_cpus.count,
                                  .revives = counters_can_be_revived(counters)};
    roster->started_at_ms = roster->called_at_ms = monotonic_ms();
    vec_foreach (cpu, &target->online_cpus)
        id_set_add(&roster->known, *cpu);
    if (target->kind != TARGET_CPUS)
        return;
    vec_foreach (cpu, &target->cpus) {
        struct cpu_witness witness = open_witness(*cpu);
        if (witness.fd >= 0)
            vec_push(&roster->witnesses, witness);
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
        double seconds =
            (double)(witness->opened_at_ms - roster->started_at_ms) / 1e3 + (double)time_enabled(witness->fd) / 1e9;
        notify_warning(roster->notifier, "CPU %d went offline after %.1f s%s", witness->cpu, seconds,
                       roster->revives ? "" : "; even if it returns, only a new recording will see it");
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
    if (roster->wants_newcomers && (is_last || ++roster->calls % CALLS_PER_CENSUS == 0))
        tell_of_newcomers(roster);
}

bool cpu_roster_readmit(struct cpu_roster *roster)
{
    bool has_readmitted = false;
    vec_foreach (witness, &roster->witnesses) {
        if (witness->fd >= 0 || !roster->revives)
            continue;
        struct cpu_witness next = open_witness(witness->cpu);
        if (next.fd < 0 || !counters_revive(roster->counters, roster->rings, next.cpu)) {
            close_at_exit_of_scope(&next.fd);
            continue;
        }
        *witness = next;
        has_readmitted = true;
        notify_warning(roster->notifier, "CPU %d is sampled again after %.1f s", next.cpu,
                       (double)(next.opened_at_ms - roster->started_at_ms) / 1e3);
    }
    return has_readmitted;
}
