/* A flame graph as one SVG file that needs nothing else. It holds a finished picture for viewers that run no script,
 * and the tree for web/flame.js, which draws it anew at every zoom. */
#pragma once

#include "base/output.h"
#include "view/flame/tree.h"

/* The tree is finished. The narrowest frames of a very large one are left out. */
void flame_write_svg(const struct flame_tree *tree, const char *title, struct output *out);
