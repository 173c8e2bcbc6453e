/* A flame graph as one SVG file that needs nothing else. It holds a finished picture for viewers that run no script,
 * and the tree for web/flame.js, which draws it anew at every zoom. */
#pragma once

#include "base/output.h"
#include "view/diff/stacks.h"

/* The tree is finished. The narrowest frames of a very large one are left out.
 * With a diff, which may be NULL, colour shows the change in place of the kind. */
void flame_write_svg(const struct flame_tree *tree, const struct flame_diff *diff, const char *title,
                     struct output *out);
