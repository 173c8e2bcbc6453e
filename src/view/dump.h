/* Every record of a recording, as bytes and decoded: the text of `report -D` and `script -D`. */
#pragma once

#include "base/output.h"
#include "binary/locate.h"
#include "perfdata/reader.h"

struct dump_options {
    const char *path;                    /* of the recording, printed with each record */
    const struct search_options *search; /* for the kernel's names */
    bool with_stats;    /* the text of `report -D`, which ends with that of --stats; otherwise that of `script -D` */
    bool skip_empty;    /* of those counts */
    bool in_file_order; /* and not by time: --disable-order, --dump-unsorted-raw-trace */
    bool hides_trace;   /* the packets of a hardware trace are not printed */
};

/* Reads the recording to its end. */
MUST_USE struct error *dump_write(struct reader *reader, const struct dump_options *options, struct output *out);

/* The same in steps, for a view that puts its own line after some records, and has a reader of its own for that.
 * The reader, and what the options point at, must outlive the dump. */
NEVER_NULL struct dump *dump_new(struct reader *reader, const struct dump_options *options);
void dump_free(struct dump *dump);
DEFINE_CLEANUP(struct dump *, dump_free)

/* Appends the records up to the one with that time and position. Call it for each sample that a record stands for. */
void dump_until(struct dump *dump, uint64_t time, uint64_t position, struct output *out);

/* Appends the rest. */
MUST_USE struct error *dump_finish(struct dump *dump, struct output *out);
