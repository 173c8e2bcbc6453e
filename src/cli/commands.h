/* The commands that sear has: one for each file src/cli/cmd_NAME.c, which defines NAME_command. */
#pragma once

#include "cli/options.h"

#define COMMAND(name) extern const struct command name##_command;
#include "commands.inc"
#undef COMMAND

/* In alphabetical order, ended by NULL. */
extern const struct command *const all_commands[];

/* The error for an unknown name says what was probably meant. */
MUST_USE struct error *command_find(const char *name, const struct command **out);
