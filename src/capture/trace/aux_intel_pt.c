/* The terms of Intel PT, and what its decoder must be told. */
#include <inttypes.h>

#include "base/file.h"
#include "capture/trace/aux_plan.h"
#include "perfdata/encode.h"

enum {
    USUAL_PERIOD = 3, /* of MTC and PSB packets, as an exponent */
    SHORTEST_PSB_DISTANCE = 2048,
};

enum switch_records {
    SWITCHES_NONE = 0,
    SWITCHES_OF_TASKS = 2,
    SWITCHES_OF_CPUS = 3
};

/* A term that only some processors have. The files are in the PMU's folder. */
static const struct optional_term {
    const char *name;
    const char *capability;
    const char *values; /* a mask of those that are valid; NULL for a flag */
} optional_terms[] = {
    {"cyc", "caps/psb_cyc", NULL},
    {"cyc_thresh", "caps/psb_cyc", "caps/cycle_thresholds"},
    {"psb_period", "caps/psb_cyc", "caps/psb_periods"},
    {"mtc", "caps/mtc", NULL},
    {"mtc_period", "caps/mtc", "caps/mtc_periods"},
    {"ptw", "caps/ptwrite", NULL},
    {"fup_on_ptw", "caps/ptwrite", NULL},
    {"pwr_evt", "caps/power_event_trace", NULL},
    {"event", "caps/event_trace", NULL},
    {"notnt", "caps/tnt_disable", NULL},
};

static uint64_t capability(const struct pmu *pmu, const char *file)
{
    return aux_pmu_number(pmu, file, 16, 0);
}

static uint64_t term_value(const struct event_spec *event, const char *term)
{
    uint64_t mask = aux_term_mask(event->pmu, term);
    return mask ? (event->attr.config & mask) >> __builtin_ctzll(mask) : 0;
}

static void set_default(struct event_spec *event, const char *term, uint64_t value)
{
    uint64_t mask = aux_term_mask(event->pmu, term);
    if (mask)
        event->attr.config |= value << __builtin_ctzll(mask) & mask & ~event->written_config;
}

static uint64_t usual_period(const struct pmu *pmu, const char *values)
{
    uint64_t valid = capability(pmu, values), period = USUAL_PERIOD;
    while (period && !(valid >> period & 1))
        period--;
    return period;
}

static void set_defaults(struct event_spec *event)
{
    set_default(event, "tsc", 1);
    set_default(event, "pt", 1);
    set_default(event, "branch", 1);
    if (!capability(event->pmu, "caps/mtc"))
        return;
    set_default(event, "mtc", 1);
    set_default(event, "mtc_period", usual_period(event->pmu, "caps/mtc_periods"));
    if (capability(event->pmu, "caps/psb_cyc"))
        set_default(event, "psb_period", usual_period(event->pmu, "caps/psb_periods"));
}

/* As in "0-3,6". */
static void write_values(uint64_t mask, struct output *out)
{
    for (int value = 0; value < 64; value++) {
        bool follows = value > 0 && mask >> (value - 1) & 1, is_followed = mask >> value & 2;
        if (mask >> value & 1 && !(follows && is_followed))
            output_printf(out, "%s%d", follows ? "-" : out->size ? "," : "", value);
    }
}

static struct error *check_term(const struct event_spec *event, const struct optional_term *term)
{
    uint64_t value = term_value(event, term->name);
    if (!value)
        return NULL;
    if (!capability(event->pmu, term->capability))
        return error_hint(error_new("this processor does not support '%s'", term->name), "Leave that term out.");
    uint64_t valid = term->values ? capability(event->pmu, term->values) | 1 : UINT64_MAX;
    if (value < 64 && valid >> value & 1)
        return NULL;
    CLEANUP(output_free) struct output values = {0};
    write_values(valid, &values);
    return error_hint(error_new("this processor does not support %s=%" PRIu64, term->name, value),
                      "Valid values are %s.", output_string(&values));
}

static void warn_of_small_snapshots(const struct event_spec *event, const struct aux_plan *plan)
{
    uint64_t distance = (uint64_t)SHORTEST_PSB_DISTANCE << min_u64(term_value(event, "psb_period"), 32);
    if (plan->options.takes_snapshots && plan->options.snapshot_size <= distance)
        notify_warning(plan->notifier,
                       "decoding can start only every %" PRIu64 " bytes, so a snapshot of %" PRIu64
                       " may yield nothing; lower psb_period",
                       distance, plan->options.snapshot_size);
}

static struct error *configure(struct event_spec *event, const struct aux_plan *plan, bool *has_time)
{
    set_defaults(event);
    uint64_t pass_through = aux_term_mask(event->pmu, "pt");
    if (pass_through & ~event->attr.config)
        notify_warning(plan->notifier, "%s: taking pt=1, without which the kernel ignores 'branch'", event->name);
    event->attr.config |= pass_through;
    for (size_t i = 0; i < ARRAY_SIZE(optional_terms); i++)
        TRY(check_term(event, &optional_terms[i]));
    if (!event->has_rate)
        event->attr.sample_period = 1;
    warn_of_small_snapshots(event, plan);
    *has_time = term_value(event, "tsc");
    if (!plan->options.per_thread && (!*has_time || plan->sampling->no_switch_events))
        notify_warning(plan->notifier,
                       "without %s, the threads in a CPU's trace cannot be told apart; add --per-thread",
                       *has_time ? "switch events" : "time stamps");
    return NULL;
}

/* The ratio of the time stamp counter to the crystal clock, which the kernel gives as "100:2". */
static void describe_crystal(const struct pmu *pmu, struct output *out)
{
    AUTO_FREE char *path = xasprintf("%s/tsc_art_ratio", pmu->path);
    AUTO_FREE char *ratio = file_read_line(path);
    const char *colon = ratio ? strchr(ratio, ':') : NULL;
    encode_u64(out, colon ? strtoull(ratio, NULL, 10) : 0);
    encode_u64(out, colon ? strtoull(colon + 1, NULL, 10) : 0);
}

static enum switch_records switch_records_of(const struct aux_plan *plan)
{
    if (plan->options.per_thread || !plan->sampling->switch_events)
        return SWITCHES_NONE;
    return plan->has_whole_cpus ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS;
}

static void describe(const struct aux_plan *plan, const struct perf_event_mmap_page *page, struct output *out)
{
    struct pmu *pmu = plan->event->pmu;
    const uint64_t words[] = {
        page->time_shift,
        page->time_mult,
        page->time_zero,
        page->cap_user_time_zero,
        aux_term_mask(pmu, "tsc"),
        aux_term_mask(pmu, "noretcomp"),
        switch_records_of(plan),
        plan->options.takes_snapshots,
        !plan->options.per_thread,
        aux_term_mask(pmu, "mtc"),
        aux_term_mask(pmu, "mtc_period"),
    };
    output_bytes(out, words, sizeof words);
    describe_crystal(pmu, out);
    encode_u64(out, aux_term_mask(pmu, "cyc"));
    encode_u64(out, aux_pmu_number(pmu, "max_nonturbo_ratio", 10, 0));
    const char *filter = plan->event->filter;
    encode_u64(out, filter ? strlen(filter) : 0);
    if (filter)
        encode_string(out, filter, sizeof(uint64_t));
    encode_u64(out, capability(pmu, "caps/event_trace"));
}

const struct aux_kind aux_intel_pt = {"intel_pt", 1, configure, describe};
