/* The events that need no knowledge of the machine: generic hardware, software and cache events, and rNNN. */
#pragma once

#include "events/event_list.h"

/* Sets the type and the config, or returns false for any other name. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);

/* TOOL_EVENT_NONE for any other name. */
enum tool_event tool_event_find(const char *name);

/* NULL for TOOL_EVENT_NONE, and past the last. */
const char *tool_event_name(enum tool_event tool);

/* Visits their usual names, and those of the tool events. */
void generic_event_each_name(void (*visit)(void *context, const char *name), void *context);

/* The other spelling that `list` shows for a hardware or software event, or NULL: "cs" for context-switches. */
const char *generic_event_alias(uint32_t type, uint64_t config);
