/* Writing commands for a user to paste. */
#pragma once

#include "base/output.h"

/* Quoted where need be, so that a shell takes it as one word and runs nothing in it. */
void output_shell_word(struct output *out, const char *word);
