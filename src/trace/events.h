/* The events that a trace's samples belong to, named and laid out as perf's. */
#pragma once

#include "trace/decoder.h"

/* The type of those that have raw data. */
#define EVENT_TYPE_SYNTHESIZED UINT32_C(0x80000000)

enum synthesized_config {
    SYNTHESIZED_PTWRITE,
    SYNTHESIZED_MWAIT,
    SYNTHESIZED_PWRE,
    SYNTHESIZED_EXSTOP,
    SYNTHESIZED_PWRX,
    SYNTHESIZED_CBR,
    SYNTHESIZED_PSB
};

struct trace_events {
    const struct event *of[TRACE_EVENT_COUNT]; /* NULL for one that is not asked for */
    struct event hidden_branches;              /* in no recording: for following calls where no branch is shown */
    uint64_t hidden_id;
};

MUST_USE struct error *trace_events_add(struct recording *recording, const struct trace_kind *kind,
                                        const struct trace_setup *setup, bool has_cpus, struct trace_events *out);

/* Finds the events that `perf inject` made of a trace, and says of their call chains what trace_events_add does. */
void trace_events_adopt_injected(struct recording *recording);
