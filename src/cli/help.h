/* Help text, made from the commands' tables. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

void help_for_command(const struct command *command, struct output *out);
void help_overview(struct output *out);

/* Prints the command's help on standard output, and ends the program. */
_Noreturn void help_exit(const struct command *command);
