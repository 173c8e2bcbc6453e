/* For --overwrite: holds the newest records in memory, and lets the oldest samples go.
 *
 * The kernel could overwrite its rings by itself, but the mappings would then go with the old samples, and stack copies
 * would leave room for a few milliseconds. What is held here has been unwound. */
#pragma once

#include "capture/sampling/sampling.h"
#include "capture/scribe/census.h"

/* All of it must outlive the log. */
struct flight_log_inputs {
    const struct sampling *sampling;
    const struct recording *recording; /* as the file has it */
    struct census *census;             /* is shown each record that leaves the log */
};

struct flight_log;

/* NULL unless an event is overwritten. */
struct flight_log *flight_log_new(const struct flight_log_inputs *inputs);

/* Accepts NULL. */
void flight_log_free(struct flight_log *log);

/* Takes a run of whole records, with the time of the latest, and puts in their place those that are to be written now.
 * There are none unless some event is not overwritten. Records keep their order. */
void flight_log_exchange(struct flight_log *log, struct output *records, uint64_t time);

/* Of the samples since the log was last emptied. */
struct flight_tally {
    uint64_t overwritten;
    uint64_t first_time, last_time; /* of the others; 0 if there are none */
};

/* Appends all that is held, after whatever a reader needs to understand it. */
struct flight_tally flight_log_empty(struct flight_log *log, struct output *out);
