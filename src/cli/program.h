/* sear itself, as a command: it takes the options that come first, and runs the command that follows them. */
#pragma once

#include "cli/options.h"

extern const struct command program;
