/* Counts summed by place and series, and averaged over runs. */
#pragma once

#include "base/map.h"
#include "view/stat/estimate.h"
#include "view/stat/place.h"
#include "view/stat/series.h"
#include "view/stat/spread.h"

struct stat_cell {
    bool has_counter;             /* one was opened here */
    bool was_refused;             /* one could not be */
    bool lacks_copy;              /* that was one kind of core's copy of a group's member, so no sum is whole */
    unsigned cpu_count;           /* how many counters make the sum */
    struct spread count, span_ns; /* over the runs in which it ran at all */
    struct spread wanted_ns, running_ns;

    /* While a run is being added. */
    struct estimate sum;
    unsigned summed;
};

struct place_tally {
    struct stat_place place;
    char *name;
    struct stat_cell *cells; /* one for each series */
};

/* Set the first two, and zero the rest. */
struct stat_tally {
    const struct stat_setup *setup;
    const struct series_list *series;
    VEC(struct place_tally *) places; /* in the order of the output */
    struct map by_source;             /* from a thread or CPU to its place */
};

/* Adds a run, or an interval. */
void stat_tally_add(struct stat_tally *tally, const struct stat_reading *readings, size_t count);

/* Forgets the counts, and keeps what it has learnt of the machine. */
void stat_tally_clear(struct stat_tally *tally);

void stat_tally_free(struct stat_tally *tally);
