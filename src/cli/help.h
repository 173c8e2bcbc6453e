/* Help text, made from the commands' tables. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

/* Every command has it, though no table does. */
extern const struct option_spec help_option;

/* "-o, --output", and what follows that: " FILE". */
void help_spell_option(const struct option_spec *spec, struct output *out);
void help_spell_value(const struct option_spec *spec, struct output *out);

/* Fills an empty list with "-r/--realtime --aio". */
void help_list_lacking(const struct command *command, struct output *list);

/* Prints the command's help on standard output, or for NULL the list of commands. */
MUST_USE struct error *help_show(const struct command *command);

/* The same, and then ends the program. */
_Noreturn void help_exit(const struct command *command);
