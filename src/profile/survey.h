/* What can be learnt from one block without knowing those before it. Any thread may make a survey. */
#pragma once

#include "profile/index.h"

/* A record that the index must see in its turn. */
struct notice {
    const uint8_t *bytes;
    uint64_t position;
    uint64_t time;        /* by which it is ordered; 0 if it carries none */
    uint64_t latest_time; /* in the chunk, up to here */
};

struct survey {
    struct chunk *chunk; /* the spans of its records that carry no time are still at time 0 */
    VEC(struct notice) notices;
    struct arena copies;
    uint32_t records[RECORD_TYPE_LIMIT];
    uint32_t unknown_records, exact_samples, orphan_samples;
    uint64_t before_first_sample_time; /* one below, so that a missing stamp wraps round and is never the least */
    uint64_t last_sample_time;
};

/* The chunk takes over the block. */
NEVER_NULL struct survey *survey_new(const struct index *index, unsigned worker, const struct block *block);

/* Copies the records of the notices, so that the block's pages are not needed for them. */
void survey_detach(struct survey *survey);

/* Frees the chunk too, unless it was taken. */
void survey_free(struct survey *survey);
DEFINE_CLEANUP(struct survey *, survey_free)

void chunk_free(struct chunk *chunk);
