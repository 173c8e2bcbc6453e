/* The events as the file has them, which is not quite as they were opened. */
#pragma once

#include "capture/sampling/sampling.h"

/* Whether the recorder turns the event's stack copies into call chains. */
bool event_is_unwound(const struct sampling *sampling, const struct event *opened);

/* For the caller to free. */
struct recording *stored_events(const struct recording *opened, const struct sampling *sampling,
                                const struct event_list *events);

/* Whether any of them sees the kernel's addresses. */
bool events_sample_kernel(const struct recording *recording);
