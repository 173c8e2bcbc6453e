/* The source lines of a jitdump file's functions. Those of a function come at any distance before its load. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "runtime/jitdump.h"

/* By rising address, which counts from the function's start. */
struct jit_line_table {
    const struct jit_line *items;
    size_t count;
};

/* The lines that wait for their loads, and the tables that were handed out. */
struct jit_lines {
    uint64_t bias;
    struct map place_by_address; /* in `waiting`, plus one */
    VEC(struct jit_debug_info) waiting;
    struct arena tables;
};

/* Looks ahead through the dump, which has just been opened. */
struct jit_lines jit_lines_begin(struct jitdump dump);
void jit_lines_free(struct jit_lines *lines);

void jit_lines_add(struct jit_lines *lines, const struct jit_debug_info *info);

/* Empty if the function has no lines, or damaged ones. The table lives as long as `lines` and the dump's bytes. */
struct jit_line_table jit_lines_take(struct jit_lines *lines, const struct jit_load *load);
