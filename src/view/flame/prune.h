/* Keeps a picture small however many stacks there are, by leaving out the narrowest frames. */
#pragma once

#include "view/flame/tree.h"

struct flame_budget {
    size_t bytes;
    size_t bytes_per_node; /* each distinct name costs its length besides */
    uint64_t least_total;  /* of a node that is kept */
};

/* For each node of a finished tree, whether it is among the heaviest that fit. The root always is, and so is the
 * parent of any that is. The caller frees the array. */
bool *flame_prune(const struct flame_tree *tree, struct flame_budget budget);
