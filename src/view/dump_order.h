/* Hands out a recording's records in the order in which perf dumps them. One without a time comes as it is read.
 * The others wait, and come by time once a whole round has passed that could have brought an earlier one. */
#pragma once

#include "perfdata/reader.h"

struct ordered_record {
    struct record record;
    uint64_t time;          /* 0 for one that did not wait */
    uint64_t position;      /* as in struct block */
    uint64_t file_offset;   /* as reader_progress counts; of its compressed record, if it has one */
    const uint8_t *payload; /* what lies outside its size, or NULL */
    size_t payload_size;
    struct held_block *holder; /* private */
};

/* Start it as {.reader = ..., .in_file_order = ...}. */
struct record_order {
    struct reader *reader;
    bool in_file_order;

    /* Private. */
    struct held_block *reading;
    size_t read_size;
    uint64_t consumed, stored_offset;
    VEC(struct ordered_record) waiting;
    size_t given, due; /* the first of the waiting ones, which are sorted */
    uint64_t latest_time, round_time;
    struct ordered_record current;
    bool has_ended;
    struct error *failure;
};

/* NULL at the end. A record is valid until the next call. */
const struct ordered_record *record_order_next(struct record_order *order);

/* Why the records ended early, or NULL. All that preceded the failure has been given. */
MUST_USE struct error *record_order_take_failure(struct record_order *order);

void record_order_free(struct record_order *order);
