/* --debuginfod[=URLS], for the commands that download nothing unless told to. */
#pragma once

#include "cli/options.h"

/* A zeroed one names no server. */
struct debuginfod_settings {
    char *urls; /* as debuginfod_enable takes them; the caller frees it */
};

extern const struct option_spec debuginfod_options[];

/* Takes the servers from a variable such as "record.debuginfod". Call it before parsing the options. */
void debuginfod_configure(struct debuginfod_settings *settings, const struct config *config, const char *variable);
