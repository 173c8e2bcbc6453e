/* One function that a JIT compiler placed, and what is told of an address. */
#pragma once

#include "runtime/jit_lines.h"

struct jit_code {
    uint64_t start, size;
    uint64_t time; /* from when it lay there; in a perf map, the number of its line */
    const char *name;
    uint64_t name_hash; /* names may be long, and are compared often */
    struct jit_line_table lines;
};

/* What lay at an address at the times from `since` up to, but without, `until`. */
struct jit_answer {
    const struct jit_code *code; /* NULL if nothing had been put there yet */
    uint64_t since, until;
    bool is_known;  /* some code lay there at some time */
    bool is_reused; /* and not always under one name */
};
