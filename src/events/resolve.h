/* From an event as it was written to what it stands for on this machine. */
#pragma once

#include "events/event_list.h"
#include "events/syntax.h"

/* Appends one event for each PMU or tracepoint that it means, each in no group. `text` is the whole argument. */
MUST_USE struct error *resolve_event(struct event_list *list, const char *text, const struct written_event *written);
