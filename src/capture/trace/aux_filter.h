/* Address filters, which confine a hardware trace to some code: --filter 'filter main @ ./program'. */
#pragma once

#include "events/event_list.h"

/* Rewrites the event's filter for the kernel, which takes only numbers and whole paths. */
MUST_USE struct error *aux_filter_resolve(struct event_spec *event, struct arena *arena);
