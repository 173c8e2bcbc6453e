/* The places in the code where lines of the source begin. */
#pragma once

#include "events/probe/scopes.h"
#include "events/probe/syntax.h"

struct statement {
    const char *file;
    int line, column;
    int function_line; /* where the function that was asked for is declared, or 0 */
    uint64_t address;
    struct scope_unit *unit;
    struct probe_scope *scope; /* whose variables it sees; NULL where the debug information does not tell */
    bool is_exact;             /* the compiler marks each copy of each statement once, as gcc does when it optimises */
};

typedef VEC(struct statement) statements;

/* Those in the spec's function or file and range of lines, by file and line. The caller frees the vector. */
statements statements_find(const struct scope_tree *tree, const struct probe_spec *spec);

/* Keeps only as many as it takes to see each pass through a line once. */
void statements_keep_first(statements *list);

/* Where a function has set up its frame and stored its parameters. */
uint64_t prologue_end(const struct scope_tree *tree, struct probe_scope *function);

/* The line of that function which the address belongs to, or 0. */
int line_at(const struct scope_tree *tree, struct probe_scope *function, uint64_t address);
