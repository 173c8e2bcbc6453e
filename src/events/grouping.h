/* The kernel schedules a group on one PMU, so a pair of braces may need several groups. */
#pragma once

#include "events/event_list.h"

/* Turns the events from `first` to the end into groups, one for each PMU among them. The name may be NULL. */
void grouping_form(struct event_list *list, size_t first, const char *name);
