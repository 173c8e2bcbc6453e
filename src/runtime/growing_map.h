/* A perf map that its process is still writing. */
#pragma once

#include "runtime/jit_files.h"
#include "runtime/jit_table.h"

/* How much of the file has been read. Zero it at the start. */
struct growing_map {
    size_t size;   /* of the whole lines that were taken */
    uint64_t hash; /* of those, which tells an addition from a rewriting */
    off_t seen_size;
    struct timespec seen_change;
};

/* Adds the file's new lines to the table, which may be NULL. The codes that it held stay valid.
 * A file that is absent, or that is as it was at the last call, is no error. */
MUST_USE struct error *growing_map_catch_up(struct growing_map *map, const struct jit_writer *writer,
                                            struct jit_table **table);
