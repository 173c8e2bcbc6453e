/* Which event a flame graph shows. Events are never summed together. */
#pragma once

#include "view/filter.h"

struct flame_source {
    const struct filter *filter;
    const char *event;               /* its modifiers may be left out; NULL takes the first event that has samples */
    const struct notifier *notifier; /* hears which event was taken, where there was a choice */
};

/* Gives the index of one of the names. An event with no samples has NULL for a name, and at least one has samples. */
MUST_USE struct error *flame_choose_event(const struct flame_source *source, const char *const *names, size_t count,
                                          size_t *chosen);

/* Whether the event is the wanted one, with or without modifiers. */
bool flame_event_is(const char *name, const char *wanted);
