/* --stdio-color. Its field is an enum choice, which is unset for "auto". */
#pragma once

#include "base/output.h"
#include "cli/options.h"

#define COLOR_CHOICES "always never auto"

MUST_USE struct error *color_option_parse(void *field, const struct option_use *use);

bool color_is_wanted(enum choice choice, const struct output *out);
