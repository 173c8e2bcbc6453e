/* The options that choose samples: -c, -d, -S, --pid, --tid, -C and --time. Their settings are a struct filter,
 * which the command frees. */
#pragma once

#include "cli/options.h"
#include "view/filter.h"

extern const struct option_spec filter_options[];
