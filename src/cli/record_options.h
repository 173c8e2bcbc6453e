/* The options of every command that records, and the call that records with them.
 * The group has -e, -F, -c, -p, -t, -a, -C, -g, --call-graph, -m and -q. The output's name is the command's affair. */
#pragma once

#include "capture/recorder.h"
#include "cli/options.h"

/* With its config, a zeroed one has the defaults. Set recorder.sampling.history.call_graph before parsing to have
 * stacks. */
struct record_settings {
    struct recorder_options recorder;
    const struct config *config;
    bool quiet;
    bool no_build_id_cache;
};

extern const struct option_spec record_options[];

/* For -G, --filter and --exclude-perf, whose field is the recorder's options. */
MUST_USE struct error *record_parse_qualifier(void *field, const struct option_use *use);

/* Fit for CLEANUP(record_settings_free). */
void record_settings_free(struct record_settings *settings);

/* Whether -p, -t, -a or -C was given. */
bool record_has_target(const struct record_settings *settings);

/* Records into the path. A file of that name that is not empty becomes PATH.old. The command ends with NULL, and
 * may be empty. Prints warnings unless quiet, but no summary. */
MUST_USE struct error *record_run(const struct record_settings *settings, const char *path, char *const *command,
                                  struct recorder_summary *summary);

/* The closing line. It reads a regular file back to judge it; of a pipe or a device it says what the recorder knows. */
void record_say_summary(const struct recorder_summary *summary, const char *path);
