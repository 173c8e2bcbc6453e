/* Shows long output a screen at a time. */
#pragma once

#include "base/output.h"

/* From now on pager_start does nothing. */
void pager_refuse(void);

/* If the output goes to a terminal, sends it through the command in PERF_PAGER, or in PAGER, or less. "cat" and "" mean
 * none. Call it once the result is ready: from then on Ctrl-C is the pager's, and messages wait until it has ended. */
void pager_start(struct output *out);

/* Ends the text, and waits until the user has left the pager. Passes the command's outcome through, unless the pager
 * never ran. */
MUST_USE struct error *pager_finish(struct error *outcome);
