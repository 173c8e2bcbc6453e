/* The known names that are nearest to a mistaken one, whatever their letter case. */
#pragma once

#include "events/event_list.h"

enum {
    MOST_SUGGESTIONS = 3
};

struct suggestions {
    char *word; /* in lower case */
    char *names[MOST_SUGGESTIONS];
    size_t count;
    size_t distance; /* of each of the names */
};

struct suggestions suggestions_for(const char *word);

/* Fit for CLEANUP(suggestions_free). */
void suggestions_free(struct suggestions *suggestions);

void suggestions_consider(struct suggestions *suggestions, const char *name);
void suggestions_consider_events_of(struct suggestions *suggestions, struct event_list *list, struct pmu *pmu);

/* Whether or not the word has its "SYSTEM:". Nothing if tracefs cannot be read. */
void suggestions_consider_tracepoints(struct suggestions *suggestions);

/* Generic, tool, sysfs and vendor events, and tracepoints. */
void suggestions_consider_every_event(struct suggestions *suggestions, struct event_list *list);

/* If any name is near, "Did you mean ...?" replaces the error's hint. */
MUST_USE struct error *suggestions_hint(const struct suggestions *suggestions, struct error *error);
