/* Turns the counters of a running capture on and off, by the timetable and on command. */
#pragma once

#include "capture/control.h"
#include "capture/sampling/counters.h"
#include "capture/timetable.h"

struct switchboard {
    const struct counters *counters;
    const struct timetable *timetable;
    struct control *control;
    const struct notifier *notifier;
    uint64_t started_at_ms;
    size_t changes_made;
    const struct event_list *events;
    struct aux_buffers *aux;
    bool is_last_on; /* the last event of the list */
};

/* Makes the changes that are due. Returns the milliseconds until the next, or the limit if that is less. */
int switchboard_keep_time(struct switchboard *board, int limit_ms);

/* Carries out a command, if one has come. False if it is to stop. */
bool switchboard_obey(struct switchboard *board);

/* In the words that scripts written for perf wait for. */
void switchboard_announce(const struct switchboard *board, bool is_on);
