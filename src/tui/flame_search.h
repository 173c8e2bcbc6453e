/* The frames of a flame tree whose names match what the user typed. */
#pragma once

#include "base/sort.h"
#include "view/flame/tree.h"

/* A zeroed one has found nothing. */
struct flame_search {
    bool *matches;               /* by name; NULL for an empty text */
    VEC(struct sort_item) found; /* the matching nodes that have no matching ancestor, widest first */
    uint64_t total;              /* of those */
};

/* Replaces the result, which holds as long as the tree does. */
void flame_search_run(struct flame_search *search, const struct flame_tree *tree, const char *text);
void flame_search_free(struct flame_search *search);
