/* The lines of Python that are active in a stack, for what a line costs with its callees. */
#pragma once

#include "profile/aggregate.h"

struct python_caller {
    const struct frame *frame;
    bool is_reentry; /* an earlier one in the list is another line of the same function */
};

typedef VEC(struct python_caller) python_caller_list;

/* Replaces the list with the row's Python frames, each once, the innermost first. */
void python_callers_of_row(struct profile *profile, const struct table *table, const struct row *row,
                           python_caller_list *out);
