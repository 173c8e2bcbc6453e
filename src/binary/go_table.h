/* The table of functions that Go 1.18 and later put in every program, stripped or not: .gopclntab. */
#pragma once

#include "base/cursor.h"
#include "binary/binary.h"

struct go_table {
    size_t function_count;
    uint64_t text_start;
    uint8_t instruction_unit;
    bool has_start_lines;
    struct cursor names, units, files, programs, functions;
    struct cursor function_data; /* lies outside the table; empty if it was not found */
};

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t frame_size_program, file_program, line_program, inline_program; /* 0 for none */
    uint32_t unit;                                                           /* where its numbers of files start */
    uint32_t inline_tree;      /* an offset in the function data, or UINT32_MAX */
    bool is_top_frame;         /* a stack starts with it */
    bool writes_stack_pointer; /* in ways that its frame size does not tell */
};

/* False if the binary has no such table. The table lives as long as the binary. */
bool go_table_open(struct binary *binary, struct go_table *out);

/* In the order of their addresses. These are false for a damaged entry. */
bool go_function_at(const struct go_table *table, size_t index, struct go_function *out);
bool go_find_function(const struct go_table *table, uint64_t address, struct go_function *out);

/* How far the function has moved the stack pointer down before the instruction at that address. */
bool go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address, uint32_t *size);

/* As binary_find_scopes. */
size_t go_find_scopes(const struct go_table *table, uint64_t address, struct source_scope *out, size_t capacity);
