/* Reads folded stacks: a line "root;...;leaf WEIGHT" for each. */
#pragma once

#include "view/flame/import/lines.h"
#include "view/flame/import/text.h"

/* Whether the line ends in a weight. */
bool folded_text_is_stack(struct piece line);

MUST_USE struct error *folded_text_read(struct flame_tree *tree, struct lines *lines, const struct text_source *source);
