/* Which event a flame graph shows. Events are never summed together, but for a clock and waiting time,
 * which make up the wall clock. */
#pragma once

#include "view/filter.h"

struct flame_source {
    const struct filter *filter;
    const char *event;               /* its modifiers may be left out; NULL takes the wall clock, or else the first */
    const struct notifier *notifier; /* hears which event was taken, where there was a choice */
};

#define WALL_CLOCK_NAME "wall-clock time"

/* Indexes of events. They are equal unless they stand for the wall clock. */
struct flame_choice {
    size_t event, waiting;
};

static inline bool flame_choice_has(struct flame_choice choice, size_t event)
{
    return event == choice.event || event == choice.waiting;
}

static inline bool flame_choice_is_wall_clock(struct flame_choice choice)
{
    return choice.event != choice.waiting;
}

/* False, and the choice stays, unless a clock and waiting time are among the names, of which any may be NULL. */
bool flame_find_wall_clock(const char *const *names, size_t count, struct flame_choice *choice);

/* Chooses among the names. An event with no samples has NULL for a name, and at least one has samples. */
MUST_USE struct error *flame_choose_event(const struct flame_source *source, const char *const *names, size_t count,
                                          struct flame_choice *choice);

/* Whether the event is the wanted one, with or without modifiers. */
bool flame_event_is(const char *name, const char *wanted);

/* Whether an event of that name counts nanoseconds. */
bool flame_event_is_time(const char *name);
