/* The names of the kernel's generic events, and the name that perf makes from an attribute. */
#pragma once

#include <linux/perf_event.h>

#include "base/arena.h"

struct generic_event {
    const char *name;     /* "cycles" */
    const char *constant; /* "PERF_COUNT_HW_CPU_CYCLES" */
};

/* Each gives NULL past the last, so a loop from zero visits them all. */
const struct generic_event *hardware_event(uint64_t config);
const struct generic_event *software_event(uint64_t config);

/* The three bytes of a PERF_TYPE_HW_CACHE config, lowest first. */
const struct generic_event *cache_event_unit(uint64_t unit);
const struct generic_event *cache_event_operation(uint64_t operation);
const struct generic_event *cache_event_result(uint64_t result);

/* With its modifiers, as "cycles:upp". */
const char *event_name_from_attr(const struct perf_event_attr *attr, struct arena *arena);
