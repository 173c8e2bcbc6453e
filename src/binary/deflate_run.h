/* Decodes a run of blocks from the middle of a DEFLATE stream, without knowing what came before them. It yields cells:
 * one below 256 is that byte, and 256 + N stands for byte N of the window that precedes the run.
 * Positions count bits. A landmark is a block that has codes of its own and is not the last. */
#pragma once

#include "binary/deflate_codes.h"

enum {
    DEFLATE_WINDOW = 1 << 15,
    FIRST_WINDOW_CELL = 256
};

struct deflate_run {
    const uint8_t *stream;
    size_t stream_size;
    uint16_t *cells; /* those that stand for the window lie before them */
    size_t count, capacity;
    uint64_t end; /* the position after its blocks */
    bool is_last; /* they end the stream */
    struct block_codes codes;
};

/* NULL if there is no memory for that many cells. The result is for `free`. */
struct deflate_run *deflate_run_new(const uint8_t *stream, size_t stream_size, size_t capacity);

/* What looks like the first landmark in that range, or else the range's end. */
uint64_t deflate_run_guess(struct deflate_run *run, uint64_t from, uint64_t to);

/* Replaces the cells by those of the blocks from `from` up to the first landmark at or past `to`.
 * False if they are damaged, exceed the capacity, or are so many that this decoder would be slow. */
bool deflate_run_decode(struct deflate_run *run, uint64_t from, uint64_t to);
