/* The terms of Arm's Statistical Profiling Extension, and what its decoder must be told. */
#include <inttypes.h>

#include "capture/trace/aux_plan.h"
#include "perfdata/encode.h"

#define SAFE_INTERVAL 4096 /* the largest minimum that the architecture lets a processor advise */

static void settle_period(struct event_spec *event, const struct aux_plan *plan)
{
    uint64_t least = aux_pmu_number(event->pmu, "caps/min_interval", 10, SAFE_INTERVAL);
    if (!event->has_rate)
        event->attr.sample_period = plan->sampling->period ? plan->sampling->period : least;
    if (event->attr.sample_period < least)
        notify_warning(plan->notifier, "%s: the kernel may raise the period to this processor's minimum of %" PRIu64,
                       event->name, least);
}

static struct error *configure(struct event_spec *event, const struct aux_plan *plan, bool *has_time)
{
    settle_period(event, plan);
    uint64_t time_stamps = aux_term_mask(event->pmu, "ts_enable");
    if (!plan->options.per_thread)
        event->attr.config |= time_stamps & ~event->written_config;
    /* The kernel takes no samples of this event, but those that are decoded from it have the fields that it names. */
    event->attr.sample_type |= PERF_SAMPLE_DATA_SRC;
    if (event->attr.config & aux_term_mask(event->pmu, "pa_enable"))
        event->attr.sample_type |= PERF_SAMPLE_PHYS_ADDR;
    *has_time = event->attr.config & time_stamps;
    return NULL;
}

static void describe(const struct aux_plan *plan, UNUSED const struct perf_event_mmap_page *page, struct output *out)
{
    encode_u64(out, !plan->options.per_thread);
}

const struct aux_kind aux_arm_spe = {"arm_spe", 4, configure, describe};
