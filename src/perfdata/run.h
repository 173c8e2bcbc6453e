/* Cuts stored records into runs, which become blocks. A run ends with the first record that reaches a multiple of
 * RUN_SIZE in position, so those who start at different records soon agree on the cuts. */
#pragma once

#include "perfdata/swap.h"

enum {
    RUN_SIZE = 256 << 10,
    LONGEST_RECORD = UINT16_MAX
};

struct run {
    size_t size, payload_size;
    bool has_descriptions;
    struct record compressed; /* the last record, if it is of that kind */
};

/* The run that starts with the record at that position. It is empty if that is not whole. */
struct run run_measure(const uint8_t *bytes, size_t available, uint64_t position, bool swapped);

/* Whether a reader learns nothing from the run, and need only step over it. */
static inline bool run_is_plain(const struct run *run)
{
    return !run->has_descriptions && !run->compressed.bytes;
}

/* How far into the bytes, which are aligned as records are, a record seems to start; `available` if none does.
 * It is only a guess: a payload may imitate records. */
size_t run_guess_start(const uint8_t *bytes, size_t available);

static inline struct record stored_record_at(const uint8_t *bytes, bool swapped)
{
    return UNLIKELY(swapped) ? swapped_record_at(bytes) : record_at(bytes);
}

/* Of what follows the record outside its size. */
uint64_t stored_payload_size(const struct record *record, bool swapped);

static inline bool record_type_is_compressed(uint32_t type)
{
    return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}
