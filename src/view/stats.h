/* How many records of each type a recording has, in all and for each event: the text of `report --stats`. */
#pragma once

#include "base/output.h"
#include "perfdata/reader.h"

/* Reads the recording to its end. `skip_empty` leaves out the counts that are zero, as perf does by default. */
MUST_USE struct error *stats_write(struct reader *reader, bool skip_empty, struct output *out);
