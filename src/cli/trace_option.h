/* --itrace and --no-itrace. */
#pragma once

#include "cli/options.h"
#include "trace/options.h"

/* A zeroed one decodes with the command's default letters. */
struct trace_choice {
    const char *letters;
    enum choice is_wanted;
};

/* Its settings are a struct trace_choice. */
extern const struct option_spec trace_choice_options[];

/* The options already say what they are for. */
MUST_USE struct error *trace_choice_settle(const struct trace_choice *choice, struct trace_options *options);
