/* Makes a mapping record tell which content was mapped. The kernel gives only an inode where it cannot read a build id,
 * and so does /proc; but an inode can be overwritten, and one path can mean several files. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/output.h"
#include "perfdata/record.h"

/* A zeroed one is ready. */
struct stamper {
    struct map stamps; /* by inode */
    struct arena arena;
    struct output record;
    uint64_t clock_offset; /* added to a record's time, gives the time of day or a little more; 0 while unknown */
};

/* Call it with the time of each record that has only just been read. */
void stamper_note_time(struct stamper *stamper, uint64_t time);

/* The record with the file's build id or fingerprint, valid until the next call; or the record as it was.
 * The time is 0 for a mapping that is older than the recording. */
struct record stamper_apply(struct stamper *stamper, const struct record *record, uint64_t time);

void stamper_free(struct stamper *stamper);
