/* `sear report --gtk`: writes the graphical viewer to a temporary file, and opens that in a browser. */
#pragma once

#include "cli/report_options.h"

/* Refuses every option that a page has no use for. The words are the command line before it was parsed. */
MUST_USE struct error *report_page_check(int argc, char **argv);

MUST_USE struct error *report_page_run(struct report_settings *settings);
