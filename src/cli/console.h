/* What sear itself says on standard error, and where its results go. */
#pragma once

#include "base/output.h"

/* Standard output. */
struct output console_output(void);

/* "sear: MESSAGE" on a line of its own, with control characters disarmed. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* The message, and under it the hint. */
void console_error(const struct error *error);

/* Reports and frees the error, if there is one, and gives the exit status. A reader that has gone is no error. */
int console_conclude(struct error *error, int status);

/* Whether TERM is unset or "dumb": the terminal, if there is one, takes no control sequences. */
bool console_is_dumb(void);

/* Prints warnings unless quiet. On a terminal it also draws progress, once the work has taken a second. */
const struct notifier *console_notifier(bool quiet);

/* For work on many inputs: prints no warning twice, and draws no progress. */
const struct notifier *console_notifier_once(bool quiet);

/* While a screen has the terminal, what would be said goes to its notifier. NULL ends that.
 * After console_hold, messages wait for the next call, so that a screen also gets those from before it opened. */
void console_hold(void);
void console_divert(const struct notifier *notifier);

/* Erases the progress line, and draws no more: call it before a result goes to the same terminal. */
void console_end_progress(void);
