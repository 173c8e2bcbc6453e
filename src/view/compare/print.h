/* A judged comparison as a table with a verdict, and as JSON. */
#pragma once

#include "base/output.h"
#include "view/compare/comparison.h"

void comparison_write_text(const struct comparison *comparison, struct output *out);
void comparison_write_json(const struct comparison *comparison, struct output *out);
