/* Completion for the shells, made from the commands' tables. The scripts in packaging/ ask for it. */
#pragma once

#include "base/error.h"

/* The line is as it was typed, up to the cursor. Nothing in it is run. The answer is in lines:
 *   1. who completes the last word: "files", "folders" or "programs" for the shell, "words" for sear;
 *   2. the quotation mark that is still open, if one is;
 *   3. the start of the word that stays, such as "--sort=comm,";
 *   4. the rest of the word;
 * and then each word that begins with that rest, a tab, and what the word means. Nothing in it is quoted. */
MUST_USE struct error *completion_print(const char *line);
