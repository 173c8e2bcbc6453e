/* The options that every command which analyses a recording shares: -i, -f, --symfs and their like. */
#pragma once

#include "binary/debuginfod.h"
#include "cli/options.h"
#include "cli/trace_option.h"
#include "profile/profile.h"

enum {
    MAX_INPUTS = 1024
};

/* The value of --max-stack until it is given. */
#define MAX_STACK_UNSET UINT64_MAX

struct input_settings {
    struct profile_options profile; /* input.path is NULL unless -i was given */
    const char *paths[MAX_INPUTS];  /* of every -i; input.path is the last */
    size_t path_count;
    enum choice demangle;
    struct trace_choice trace;
    bool keeps_python_dispatch, hides_python;
    struct debuginfod servers;
};

extern const struct option_spec input_options[];

/* --no-python, for the commands that do not have it as an option for recording. */
extern const struct option_spec no_python_options[];

enum python_view input_python_view(const struct input_settings *settings);

/* What -i named; or else "-" when standard input is a pipe, as in perf; or else perf.data. */
const char *input_path(const struct input_settings *settings);

/* For reading that input without a profile. */
struct reader_options input_reader_options(const struct input_settings *settings, bool quiet);

/* As -i does. The path must outlive the settings. */
MUST_USE struct error *input_add_path(struct input_settings *settings, const char *path);

struct input_paths {
    const char *const *items;
    size_t count;
};

/* For a command that adds up its inputs: all that -i named, or else input_path alone. */
struct input_paths input_paths(struct input_settings *settings);

/* Refuses a --vmlinux or --kallsyms that cannot be read, and warns of such a --symfs. */
MUST_USE struct error *input_check_search(const struct search_options *search);

/* The settings must outlive the profile. */
MUST_USE struct error *input_open(struct input_settings *settings, bool quiet, struct profile **out);

/* What to tell a user who found nothing in standard input while a perf.data is at hand, or else NULL. */
const char *input_advice_on_pipe(const char *path);

/* Adds that to the hint of a failure to open the path. Passes NULL through. */
struct error *input_explain_pipe(struct error *error, const char *path);
