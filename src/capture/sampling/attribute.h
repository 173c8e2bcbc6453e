/* The attributes that the kernel is given for sampling. */
#pragma once

#include "capture/sampling/sampling.h"

/* The whole attribute of one event, which starts disabled. The first event also reports tasks and mappings. */
union event_attr attribute_of_event(const struct sampling *sampling, const struct event_list *events, size_t index);

/* An event that takes no samples, but reports what the first event would, in records of the same layout. */
union event_attr attribute_of_tracker(const struct sampling *sampling, const struct perf_event_attr *first);

/* Leaves that to a tracker. */
void attribute_drop_tracking(struct perf_event_attr *attr);
