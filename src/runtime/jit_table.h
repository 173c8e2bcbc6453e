/* The code that one process compiled, by address and time, as a perf map or a jitdump file tells it.
 * It never changes, so any number of threads may query it. */
#pragma once

#include "runtime/jit_code.h"

/* What a jitdump file says of its clock. */
struct jit_clock {
    uint64_t start; /* when the file was begun */
    bool counts_cycles;
};

struct jit_table;

/* Both take the bytes, which come from malloc and are followed by a zero byte.
 * A line that is not "START SIZE NAME", with both numbers in hexadecimal, is passed over. */
NEVER_NULL struct jit_table *jit_table_from_perf_map(char *bytes, size_t size);

/* The same for further lines, of which the last is ended and needs no zero byte. It takes the older table, if there is
 * one. That can no longer be asked, but its codes stay where they are. */
NEVER_NULL struct jit_table *jit_table_add_perf_map(struct jit_table *older, char *bytes, size_t size);

/* A damaged file gives both an error and a table. The table holds what precedes the damage. */
MUST_USE struct error *jit_table_from_jitdump(char *bytes, size_t size, struct jit_table **out);

void jit_table_free(struct jit_table *table);

struct jit_clock jit_table_clock(const struct jit_table *table);
struct jit_answer jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time);

/* False if the compiler gave no line for that address of the code. */
bool jit_code_line(const struct jit_code *code, uint64_t address, struct jit_line *line);
