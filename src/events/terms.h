/* What the terms between an event's slashes do to it. */
#pragma once

#include "events/event_list.h"
#include "events/syntax.h"

struct term_target {
    struct event_list *list;
    const char *text; /* that the terms were parsed from */
    struct event_spec *event;
    struct pmu *pmu; /* whose formats and names the terms may use; or NULL */
};

/* Applies the event of that name which the PMU defines, unless the name is NULL, and then the terms. */
MUST_USE struct error *terms_apply(const struct term_target *target, const char *defined_name,
                                   const struct written_terms *terms);
