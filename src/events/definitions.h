/* The events that a PMU has by name: the kernel's aliases, and on a core PMU the vendor's events. */
#pragma once

#include "events/event_list.h"
#include "events/vendor.h"

/* The kernel's wins. The name of `definition` is NULL if the PMU has no such event. */
MUST_USE struct error *definition_find(struct event_list *list, struct pmu *pmu, const char *name,
                                       struct pmu_alias *definition);

/* None unless it is a core PMU. With NULL: those of this processor, whether or not the kernel offers its counters. */
MUST_USE struct error *definitions_of_vendor(struct event_list *list, const struct pmu *pmu,
                                             struct vendor_events *events);

/* Warns if rNNN looks like an AMD event number of three digits with its unit mask written in front. */
MUST_USE struct error *definitions_check_raw(struct event_list *list, const char *name, uint64_t config);
