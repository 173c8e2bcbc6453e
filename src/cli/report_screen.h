/* `sear report` on a terminal. */
#pragma once

#include "cli/report_options.h"

/* Reads the recording, and runs the browser until the user quits. */
MUST_USE struct error *report_screen_run(struct report_settings *settings);
