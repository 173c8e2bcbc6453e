/* The source line of each instruction of a code object. An instruction's index counts units of two bytes. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct python_line_run {
    uint32_t end; /* the index after its last instruction */
    uint32_t line;
};

/* A zeroed one is empty. */
struct python_lines {
    VEC(struct python_line_run) runs;
    uint32_t first_line;
};

/* Replaces the content by a table in the format of that minor version of Python 3, up to any damage in it. */
void python_lines_decode(struct python_lines *lines, uint32_t minor, struct cursor table, uint32_t first_line);

/* The first line for an instruction that has none. */
uint32_t python_lines_find(const struct python_lines *lines, int64_t index);

void python_lines_free(struct python_lines *lines);
