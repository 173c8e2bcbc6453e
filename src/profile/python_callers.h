/* The lines of Python that are active in a stack, for what a line costs with its callees. */
#pragma once

#include "profile/aggregate.h"

/* How samples meet a frame. */
enum hit_role {
    HIT_AS_LEAF,
    HIT_AS_CALLER, /* of Python only: anywhere in the stack, the leaf included */
    HIT_AS_REENTRY /* the same, in samples that another line of the function has as a caller */
};

struct python_caller {
    const struct frame *frame;
    enum hit_role role;
};

typedef VEC(struct python_caller) python_caller_list;

/* Replaces the list with the row's Python frames, each once, the innermost first. */
void python_callers_of_row(struct profile *profile, const struct table *table, const struct row *row,
                           python_caller_list *out);
