/* Makes a mapping record tell which content was mapped. The kernel gives only an inode where it cannot read a build id,
 * and so does /proc; but an inode can be overwritten, and one path can mean several files.
 *
 * The file is read some time after it was mapped. What it holds then counts only if it is sure not to have changed in
 * between, and otherwise the record says that the content is unknown. */
#pragma once

#include "base/map.h"
#include "capture/sampling/relay.h"
#include "capture/sampling/sample_clock.h"

#define HELD_STAMPS 64

/* Its members are private. */
struct stamper {
    struct map stamps;               /* by inode */
    struct stamp *held[HELD_STAMPS]; /* the latest, whose files stay open */
    size_t next_held;
    struct output record;
    struct sample_clock clock;
    int64_t namespace_offset; /* by which this process sees that clock ahead of the kernel's */
    uint64_t started_at;      /* as a time of day */
};

void stamper_init(struct stamper *stamper, struct sample_clock clock);
void stamper_free(struct stamper *stamper);

/* Where a record came from. A zeroed one is for a mapping that /proc has only just shown. */
struct record_origin {
    uint64_t time;
    const struct batch *batch;
    struct relay *relay;
};

/* The record with the file's build id or fingerprint, valid until the next call; or the record as it was. */
struct record stamper_apply(struct stamper *stamper, const struct record *record, const struct record_origin *origin);
