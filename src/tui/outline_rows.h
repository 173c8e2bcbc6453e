/* The rows of an outline that are in view. Rows that tie in their first figure are put in order only once somebody
 * looks at them, since comparing all their names would take longer than summing them. */
#pragma once

#include "view/report/report.h"

struct node;

/* Set the first two fields and zero the rest. */
struct rows {
    const struct report_plan *plan;
    const struct report_section *section;
    VEC(struct node *) nodes; /* each within its tie, but only rows_get knows where */
    VEC(bool) is_tied;        /* by row: it and the one before it are sibling entries that may yet change places */
};

static inline void rows_add(struct rows *rows, struct node *node, bool is_tied)
{
    vec_push(&rows->nodes, node);
    vec_push(&rows->is_tied, is_tied);
}

static inline void rows_truncate(struct rows *rows, size_t count)
{
    rows->nodes.count = rows->is_tied.count = count;
}

/* The node that belongs in that row. To a caller, the rows do not change. */
struct node *rows_get(const struct rows *rows, size_t row);

/* The row in which the node at that place of `nodes` belongs. */
size_t rows_settle(const struct rows *rows, size_t place);

void rows_free(struct rows *rows);
