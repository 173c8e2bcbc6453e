/* How many records of each type a recording has, in all and for each event: the text of `report --stats`. */
#pragma once

#include "base/output.h"
#include "perfdata/reader.h"

/* Reads the recording to its end. `skip_empty` leaves out the counts that are zero, as perf does by default. */
MUST_USE struct error *stats_write(struct reader *reader, bool skip_empty, struct output *out);

/* The rest is for a view that reads the records itself. */

/* In a LOST_SAMPLES record: a BPF filter dropped these on purpose. */
#define MISC_LOST_SAMPLES_BPF (1 << 15)

struct event_stats {
    uint64_t samples, lost_samples, filtered_samples;
};

/* Start it as {.recording = ..., .is_for_dump = ...}. */
struct stats {
    const struct recording *recording;
    bool is_for_dump; /* there, an event's counts are its report's: a sample for each branch, and no losses */

    uint64_t records[RECORD_TYPE_LIMIT]; /* by type; those of an unknown type are at 0 */
    VEC(struct event_stats) events;
    struct map counter_values; /* the latest for each id */
};

/* Returns the number of samples that the record stands for: one for each counter of a group that has advanced. */
size_t stats_add(struct stats *stats, const struct record *record);

void stats_print(const struct stats *stats, bool skip_empty, struct output *out);

/* Fit for CLEANUP(stats_free). */
void stats_free(struct stats *stats);
