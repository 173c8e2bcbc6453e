/* Each kind of event that `list` knows, for gather.c. */
#pragma once

#include "view/list/gather.h"

struct gathering {
    const struct list_sources *sources;
    const struct list_query *query;
    const char *glob; /* NULL where the word named a kind */
    struct list_entries *list;
};

/* Whether the query wants the events of the PMU with that name. */
bool gathering_wants_pmu(const struct gathering *gathering, const char *pmu);

/* Whether the glob lets the entry through, by its name, its alias or its topic. */
bool gathering_wants(const struct gathering *gathering, const struct list_entry *entry);

/* Adds the entry if it is wanted. */
void gathering_offer(const struct gathering *gathering, struct list_entry entry);

/* Those that the kernel lets this user open. */
void gather_hardware_events(const struct gathering *gathering);
void gather_software_events(const struct gathering *gathering);
void gather_cache_events(const struct gathering *gathering);

/* Those that sysfs names, and the vendor's. */
MUST_USE struct error *gather_pmu_events(const struct gathering *gathering);

/* The SDT markers of the files in the build-id cache. */
void gather_markers(const struct gathering *gathering);

/* The forms of raw events and breakpoints. */
void gather_syntax(const struct gathering *gathering);
