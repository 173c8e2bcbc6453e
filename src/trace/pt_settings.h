/* How an Intel PT trace was recorded. */
#pragma once

#include "trace/decoder.h"

struct pt_settings {
    struct cycle_clock clock;
    bool has_time, has_branches, has_power_events, has_event_trace, compresses_returns;
    bool has_snapshots, has_address_filter;
    uint8_t mtc_shift;            /* an MTC packet holds the crystal clock's eight bits from this one on */
    uint32_t ticks, per_crystals; /* the ratio of the time stamp counter to the crystal clock; 0 if unknown */
    uint32_t nominal_ratio;       /* of the time stamp counter to the bus clock; 0 if unknown */
};

struct pt_settings pt_settings_of(const struct trace_setup *setup);
