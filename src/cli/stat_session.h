/* Carries out `stat`: the runs, what comes before and after each, and their report. */
#pragma once

#include "cli/stat_settings.h"

/* The command may be NULL. Sets *status to that of its last run. */
MUST_USE struct error *stat_session_run(const struct stat_settings *settings, char *const *command, int *status);
