/* Copies what tracefs says of a recording's tracepoints into the recording, so that any machine can print them. */
#pragma once

#include "events/event_list.h"

/* Sets the TRACING_DATA feature, if the list has a tracepoint. */
MUST_USE struct error *tracing_formats_store(struct recording *recording, const struct event_list *events);
