/* Command lines that cheat sheets print, and that do not do what they seem to. */
#pragma once

#include "base/error.h"

/* How many words there are from the first "--" on. If parsing leaves fewer operands, the user set the command apart. */
int count_words_from_separator(int argc, char *const *argv);

/* `flame perf.data` would run the file. An error if the first word is a file but no program. */
MUST_USE struct error *refuse_input_as_command(const char *first_word);

/* `sear VERB COMMAND -o FILE` gives the option to the command. Says so, if the command's words look like that. */
void warn_of_late_output_option(const char *verb, int count, char *const *command, const struct notifier *notifier);

/* `record -a EVENT COMMAND` would run the event. An error if the first word is no program, but an event or a call graph
 * method. */
MUST_USE struct error *refuse_event_as_command(const char *first_word);
