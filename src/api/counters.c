#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "api/boundary.h"
#include "capture/counting/probes.h"

/* With one thread to count, each event has one meter, and all arrays here are in the order of the events. */
struct sear_counters {
    struct event_list events;
    struct counting counting;
    struct meter *at_start;
    struct sear_count *counts;
    bool is_abandoned;
};

struct opening {
    const char *events;
    unsigned flags;
    struct sear_counters *opened;
};

DEFINE_CLEANUP(struct sear_counters *, sear_counters_close)

/* The kernel lets such a counter open, and it stays at zero. */
static bool is_blind(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->exclude_kernel &&
           (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static const char *why_unavailable(const struct sear_counters *counters, size_t index)
{
    const struct event_spec *event = &counters->events.events.items[index];
    if (counters->counting.meters.items[index].is_absent)
        return counters->counting.absences.items[index]->message;
    if (event->tool)
        return "the sear command measures that by itself, and the kernel has no counter for it";
    return is_blind(&event->attr) ? "it happens in the kernel, and only user space is counted" : NULL;
}

static void clear_counts(struct sear_counters *counters)
{
    for (size_t i = 0; i < counters->events.events.count; i++) {
        const struct event_spec *event = &counters->events.events.items[i];
        const char *reason = why_unavailable(counters, i);
        counters->counts[i] = (struct sear_count){
            .event = event->name,
            .unit = event->unit,
            .value = NAN,
            .state = reason ? SEAR_COUNT_UNAVAILABLE : SEAR_COUNT_NOT_COUNTED,
            .reason = reason,
        };
    }
}

static void settle_count(struct sear_count *count, const struct event_spec *event, const struct meter *before,
                         struct meter region)
{
    region.value -= before->value;
    region.enabled_ns -= before->enabled_ns;
    region.running_ns -= before->running_ns;
    region.residence_ns -= min_u64(before->residence_ns, region.residence_ns);
    uint64_t wanted_ns = meter_wanted_ns(&region, event);
    /* A thread that stayed away from one kind of core has truly done nothing there. */
    bool stayed_away = region.has_residence && region.enabled_ns && !wanted_ns;
    if (!region.running_ns && !stayed_away)
        return;
    count->state = region.running_ns < wanted_ns ? SEAR_COUNT_SCALED : SEAR_COUNT_EXACT;
    count->coverage = stayed_away ? 1 : (double)region.running_ns / (double)wanted_ns;
    count->value = (double)region.value * event->scale / count->coverage;
}

static struct error *read_counts(void *context)
{
    struct sear_counters *counters = context;
    clear_counts(counters);
    TRY(counting_read(&counters->counting));
    for (size_t i = 0; i < counters->events.events.count; i++) {
        const struct meter *meter = &counters->counting.meters.items[i];
        if (!counters->counts[i].reason)
            settle_count(&counters->counts[i], &counters->events.events.items[i], &counters->at_start[i], *meter);
        counters->at_start[i] = *meter;
    }
    return NULL;
}

static struct error *open_meters(struct sear_counters *counters, bool inherits)
{
    const struct counting_options options = {
        .events = &counters->events,
        .cgroups = &(cgroup_list){0},
        .target = &(struct target){.kind = TARGET_COMMAND},
        .no_inherit = !inherits,
        .keeps_file_limit = true,
    };
    for (size_t i = 0; i < counters->events.events.count; i++)
        if (probe_tally_takes(&options, i))
            return error_system(EINVAL, "the probe '%s' cannot be inherited", counters->events.events.items[i].name);
    return counting_open(&counters->counting, &options, gettid(), false);
}

static struct error *open_counters(void *context)
{
    struct opening *opening = context;
    TRY(boundary_check_flags(opening->flags, SEAR_INHERIT));
    CLEANUP(sear_counters_closep) struct sear_counters *counters = xcalloc(1, sizeof *counters);
    TRY(event_list_parse(&counters->events, opening->events));
    TRY(open_meters(counters, opening->flags & SEAR_INHERIT));
    counters->at_start = xcalloc(counters->events.events.count, sizeof *counters->at_start);
    counters->counts = xcalloc(counters->events.events.count, sizeof *counters->counts);

    /* A dry run takes the page faults of this code, which would count in the first region. */
    counting_switch(&counters->counting, NULL, true);
    counting_switch(&counters->counting, NULL, false);
    TRY(read_counts(counters));
    clear_counts(counters);
    opening->opened = TAKE(counters);
    return NULL;
}

const struct sear_error *sear_counters_open(const char *events, unsigned flags, struct sear_counters **out)
{
    struct opening opening = {events, flags};
    const struct sear_error *error = boundary_call(open_counters, &opening, &(bool){false});
    *out = opening.opened;
    return error;
}

void sear_counters_close(struct sear_counters *counters)
{
    if (!counters)
        return;
    counting_close(&counters->counting); /* A reading that is dropped leaves them whole. */
    event_list_free(&counters->events);
    free(counters->at_start);
    free(counters->counts);
    free(counters);
}

void sear_counters_start(struct sear_counters *counters)
{
    counting_switch(&counters->counting, NULL, true);
}

const struct sear_error *sear_counters_stop(struct sear_counters *counters)
{
    counting_switch(&counters->counting, NULL, false);
    return boundary_call(read_counts, counters, &counters->is_abandoned);
}

const struct sear_count *sear_counters_get(const struct sear_counters *counters, size_t index)
{
    return index < counters->events.events.count ? &counters->counts[index] : NULL;
}
