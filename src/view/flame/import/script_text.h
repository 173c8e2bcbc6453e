/* Reads the output of `perf script`, of any version and with any fields. */
#pragma once

#include "view/flame/import/lines.h"
#include "view/flame/import/text.h"

MUST_USE struct error *script_text_read(struct flame_tree *tree, struct lines *lines, const struct text_source *source);
