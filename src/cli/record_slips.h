/* Command lines that cheat sheets print, and that do not do what they seem to. */
#pragma once

#include "base/error.h"

/* `record COMMAND -o FILE` gives the option to the command. Says so, if the command's words look like that. */
void warn_of_late_output_option(int count, char *const *command, const struct notifier *notifier);

/* `record -a EVENT COMMAND` would run the event. An error if the first word is no program, but an event or a call graph
 * method. */
MUST_USE struct error *refuse_event_as_command(const char *first_word);
