/* The events that `stat` counts. */
#pragma once

#include "cli/stat_settings.h"

/* Those of -e with their cgroups and filters, or else the default ones; then those of -d. Both lists start empty. */
MUST_USE struct error *stat_choose_events(const struct stat_settings *settings, struct event_list *list,
                                          cgroup_list *cgroups);

/* Whether there are events for the kernel, and none of them can follow a task. */
bool stat_needs_whole_machine(const struct event_list *list);
