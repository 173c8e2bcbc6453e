/* The events that a recording asks for, each with the filters and the cgroup that follow it. */
#pragma once

#include "capture/cgroup.h"
#include "capture/recorder.h"

/* Both lists start zeroed, and are the caller's to free even after a failure. */
MUST_USE struct error *recorder_events_parse(const struct recorder_options *options, struct event_list *events,
                                             cgroup_list *cgroups);
