/* The events that need no knowledge of the machine: generic hardware, software and cache events, and rNNN. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"

/* Sets the type and the config, or returns false for any other name. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);

/* Offers each of their usual names. The candidates are static. */
void generic_event_suggest(struct nearest *nearest);

/* The other spelling that `list` shows for a hardware or software event, or NULL: "cs" for context-switches. */
const char *generic_event_alias(uint32_t type, uint64_t config);
