/* `sear report --gtk`: writes the graphical viewer to a temporary file, and opens that in a browser. */
#pragma once

#include "cli/report_options.h"

/* Refuses every option that a page has no use for. It parses a copy of the command line. */
MUST_USE struct error *report_page_check(struct invocation *unparsed);

MUST_USE struct error *report_page_run(struct report_settings *settings);
