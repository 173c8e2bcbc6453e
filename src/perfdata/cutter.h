/* Cuts the stored and the compressed records of a source into blocks. It knows nothing of what they say, and touches
 * no recording, so it may run on a thread of its own. */
#pragma once

#include "perfdata/file_header.h"
#include "perfdata/reader.h"
#include "perfdata/source.h"

struct cutter {
    const struct source *source;
    struct stream stored;   /* the records of the current file, or of the pipe */
    struct stream unpacked; /* those that its compressed records hold */
    size_t file_index;
    uint64_t position;
    uint64_t unpacked_size; /* the part of the position that came out of compressed records */
    _Atomic uint64_t held;  /* by the buffers of blocks that are not yet released */
    enum completeness completeness;
    bool is_swapped, has_ended;
};

/* A record as it is stored, with what follows it. */
struct stored_item {
    struct record record;
    uint64_t payload_size;
    bool is_whole;
};

/* Waits for the record at that distance in the window. It is not whole if the input ends first or is malformed. */
MUST_USE struct error *cutter_peek(struct stream *stream, size_t distance, bool swapped, struct stored_item *item);

/* A block whose bytes are as they were stored. A swapped one has a buffer. */
struct cut {
    struct block block; /* empty at the end */
    bool has_descriptions;
    uint64_t consumed; /* of the input, up to its end */
};

MUST_USE struct error *cutter_next(struct cutter *cutter, struct cut *cut);

void cutter_free(struct cutter *cutter);
