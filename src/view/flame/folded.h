/* Folded stacks: a line "root;caller;leaf WEIGHT" for each distinct stack. */
#pragma once

#include "base/output.h"
#include "view/diff/stacks.h"

/* The tree is finished. In a name, a semicolon becomes a colon and a control character a question mark.
 * With a diff, which may be NULL, the old weight stands before the new one. */
void flame_write_folded(const struct flame_tree *tree, const struct flame_diff *diff, struct output *out);
