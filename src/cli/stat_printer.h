/* Where the counts of `stat` go, and what is said beside them. */
#pragma once

#include "cli/stat_settings.h"

/* A zeroed one has nothing to close. It must not move once it is open. */
struct stat_printer {
    const struct stat_settings *settings;
    struct output out;
    bool owns_descriptor;
    struct stat_setup setup;
    VEC(struct stat_event) events;
    char *command_text;
    struct stat_view *view;
    VEC(struct stat_reading) readings;
    struct output absences; /* a line for each reason for <not supported> */
};

/* Opens the file of -o, if any. The command may be NULL. */
MUST_USE struct error *stat_printer_open(struct stat_printer *printer, const struct stat_settings *settings,
                                         const struct counting_options *counters, char *const *command);

/* Fit for CLEANUP(stat_printer_close). */
void stat_printer_close(struct stat_printer *printer);

MUST_USE struct error *stat_print_interval(struct stat_printer *printer, const struct counting_moment *moment);

void stat_printer_add_run(struct stat_printer *printer, const struct counting_moment *moment);

/* The runs added since the last call, unless intervals have told all; then why some events were not counted. */
MUST_USE struct error *stat_print_runs(struct stat_printer *printer);
