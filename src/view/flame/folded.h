/* Folded stacks: a line "root;caller;leaf WEIGHT" for each distinct stack. */
#pragma once

#include "base/output.h"
#include "view/flame/tree.h"

/* The tree is finished. In a name, a semicolon becomes a colon and a control character a question mark. */
void flame_write_folded(const struct flame_tree *tree, struct output *out);
