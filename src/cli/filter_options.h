/* The options that choose samples: -c, -d, -S, --pid, --tid, -C and --time. Their settings are a struct filter,
 * which the command frees. */
#pragma once

#include "cli/options.h"
#include "view/filter.h"

extern const struct option_spec filter_options[];

/* For a command that gives them other letters. The field is a name_list, a number_list or a time_list. */
MUST_USE struct error *filter_parse_names(void *field, const struct option_use *use);
MUST_USE struct error *filter_parse_numbers(void *field, const struct option_use *use);
MUST_USE struct error *filter_parse_times(void *field, const struct option_use *use);
