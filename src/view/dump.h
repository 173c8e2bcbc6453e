/* Every record of a recording, as bytes and decoded: the text of `report -D` and `script -D`. */
#pragma once

#include "base/output.h"
#include "perfdata/reader.h"

struct dump_options {
    bool with_stats;    /* ends with the text of --stats, as `report -D` does */
    bool skip_empty;    /* of those counts */
    bool in_file_order; /* and not by time: --disable-order, --dump-unsorted-raw-trace */
};

/* Reads the recording to its end. */
MUST_USE struct error *dump_write(struct reader *reader, const struct dump_options *options, struct output *out);
