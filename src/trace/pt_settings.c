#include "trace/pt_settings.h"

/* The words of the AUXTRACE_INFO record. Older recordings end sooner. Those called bits mask the event's config. */
enum info_word {
    INFO_TIME_SHIFT = 1,
    INFO_TIME_MULTIPLIER,
    INFO_TIME_ZERO,
    INFO_HAS_TIME_ZERO,
    INFO_TSC_BIT,
    INFO_NORETCOMP_BIT,
    INFO_SNAPSHOTS = 8,
    INFO_MTC_PERIOD_BITS = 11,
    INFO_TSC_TICKS,
    INFO_PER_CRYSTAL_TICKS,
    INFO_NOMINAL_RATIO = 15,
    INFO_FILTER_SIZE,
};

/* Without the first, the kernel turns branch tracing on whatever the config says. */
#define CONFIG_PASS_THROUGH (1 << 0)
#define CONFIG_POWER_EVENTS (1 << 4)
#define CONFIG_BRANCHES (1 << 13)
#define CONFIG_EVENT_TRACE (1U << 31)

static uint64_t word(const struct trace_setup *setup, enum info_word index)
{
    return index < setup->info_count ? setup->info[index] : 0;
}

struct pt_settings pt_settings_of(const struct trace_setup *setup)
{
    const struct perf_event_attr *attr = &setup->event->attr;
    uint64_t period_bits = word(setup, INFO_MTC_PERIOD_BITS);
    return (struct pt_settings){
        .clock = {word(setup, INFO_TIME_SHIFT) % 64, word(setup, INFO_TIME_MULTIPLIER), word(setup, INFO_TIME_ZERO)},
        .has_time = attr->config & word(setup, INFO_TSC_BIT) && attr->sample_type & PERF_SAMPLE_TIME &&
                    word(setup, INFO_HAS_TIME_ZERO) && word(setup, INFO_TIME_MULTIPLIER),
        .has_branches = !(attr->config & CONFIG_PASS_THROUGH) || attr->config & CONFIG_BRANCHES,
        .has_power_events = attr->config & CONFIG_POWER_EVENTS,
        .has_event_trace = attr->config & CONFIG_EVENT_TRACE,
        .compresses_returns = !(attr->config & word(setup, INFO_NORETCOMP_BIT)),
        .has_snapshots = word(setup, INFO_SNAPSHOTS),
        .has_address_filter = word(setup, INFO_FILTER_SIZE),
        .mtc_shift = period_bits ? (attr->config & period_bits) >> __builtin_ctzll(period_bits) & 15 : 0,
        .ticks = (uint32_t)word(setup, INFO_TSC_TICKS),
        .per_crystals = (uint32_t)word(setup, INFO_PER_CRYSTAL_TICKS),
        .nominal_ratio = (uint8_t)word(setup, INFO_NOMINAL_RATIO),
    };
}
