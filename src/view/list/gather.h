/* Finds the events of this machine that `list` is asked for. */
#pragma once

#include "events/pmu.h"
#include "events/vendor/describe.h"
#include "view/list/entry.h"

/* The entries borrow texts from these. */
struct list_sources {
    struct pmu_set *pmus;
    struct vendor_catalog *catalog;
    struct vendor_describer *describer; /* NULL if no descriptions are wanted */
    const struct notifier *notifier;
};

struct list_query {
    const char *word;          /* a kind of event, a glob, or a part of a name or a topic; NULL for everything */
    const char *unit;          /* only the events of the PMUs that this means; NULL for all */
    const struct pmu *cputype; /* no events of the other core PMUs; NULL for all */
    bool wants_deprecated;
    bool wants_encodings;
};

/* Appends them in perf's order. Tracepoints that cannot be read are an error only if nothing else was asked for. */
MUST_USE struct error *list_gather(const struct list_sources *sources, const struct list_query *query,
                                   struct list_entries *list);
