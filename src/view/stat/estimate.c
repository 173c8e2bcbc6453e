#include "view/stat/estimate.h"

#include "base/map.h"

/* Times that come from different counters are read a moment apart, so they never agree exactly. */
#define FULL_COVERAGE 0.99

/* For each thread and word that stands for an event on several kinds of core. */
struct kinds {
    struct map counters, running_ns;
};

/* A thread's counter is enabled whenever the thread runs, but can count only on its own kind of core. */
static bool rests_on_other_cores(const struct stat_setup *setup, const struct stat_reading *reading)
{
    return setup->events[reading->event].spec->is_hybrid && reading->cpu < 0 && !reading->not_supported;
}

static uint64_t kinds_key(const struct stat_setup *setup, const struct stat_reading *reading)
{
    return (uint64_t)setup->events[reading->event].spec->first_alike << 32 | (uint32_t)reading->tid;
}

static void add_to(struct map *map, uint64_t key, uint64_t number)
{
    map_set_number(map, key, map_get(map, key).number + number);
}

/* How long the thread ran on the counter's kind of core. Where the counters of all kinds together ran for less time
 * than the thread, they were multiplexed, and are taken to have been so alike. False if there is no telling. */
static bool find_residence(const struct kinds *kinds, uint64_t key, const struct stat_reading *reading, double *time)
{
    double running = (double)reading->running;
    double running_on_all = (double)map_get(&kinds->running_ns, key).number;
    if (reading->has_residence)
        *time = (double)reading->residence;
    else if (map_get(&kinds->counters, key).number > 1 && running_on_all)
        *time = running * (double)reading->enabled / running_on_all;
    else
        return false;
    if (running >= FULL_COVERAGE * *time)
        *time = running;
    return true;
}

static struct estimate estimate_one(const struct stat_setup *setup, const struct kinds *kinds,
                                    const struct stat_reading *reading)
{
    double running = (double)reading->running;
    struct estimate estimate = {
        .count = (double)reading->value,
        .wanted_ns = (double)reading->enabled,
        .running_ns = running,
        .span_ns = running,
    };
    bool scales = !setup->style.no_scale && !setup->events[reading->event].spec->is_snapshot;
    if (rests_on_other_cores(setup, reading))
        scales &= find_residence(kinds, kinds_key(setup, reading), reading, &estimate.wanted_ns);
    if (scales && running && running < estimate.wanted_ns) {
        estimate.count *= estimate.wanted_ns / running;
        estimate.span_ns = estimate.wanted_ns;
    }
    return estimate;
}

struct estimate *stat_estimate_all(const struct stat_setup *setup, const struct stat_reading *readings, size_t count)
{
    struct kinds kinds = {0};
    for (const struct stat_reading *reading = readings; count && reading < readings + count; reading++) {
        if (rests_on_other_cores(setup, reading)) {
            add_to(&kinds.counters, kinds_key(setup, reading), 1);
            add_to(&kinds.running_ns, kinds_key(setup, reading), reading->running);
        }
    }
    struct estimate *estimates = xcalloc(count, sizeof *estimates);
    for (size_t i = 0; i < count; i++)
        estimates[i] = estimate_one(setup, &kinds, &readings[i]);
    map_free(&kinds.counters);
    map_free(&kinds.running_ns);
    return estimates;
}
