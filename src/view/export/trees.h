/* Between a stack set and a flame tree. */
#pragma once

#include "view/export/stacks.h"

/* Fills an empty set from a finished tree. */
void stacks_from_tree(struct stack_set *set, const struct flame_tree *tree);

/* Fills an empty tree from a set of at most one measure, and leaves it unfinished. */
void stacks_to_tree(const struct stack_set *set, struct flame_tree *tree);
