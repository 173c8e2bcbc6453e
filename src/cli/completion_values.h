/* What may stand as the value of an option, or as an operand. */
#pragma once

#include "base/intern.h"
#include "base/output.h"
#include "cli/options.h"

struct completion {
    const char *word; /* under the cursor, without its quoting */
    const char *stem; /* the end of the word: what a candidate must begin with */
    const char *kind; /* as in completion_print */
    bool is_in_list;  /* a comma would end a candidate */

    /* What the line has named so far. */
    const struct command *command;
    const char *recording, *program;

    struct output candidates;
    struct intern_table offered;
};

/* Adds the candidate if it fits, is new, and has no control character. The meaning may be NULL. */
void completion_offer(struct completion *completion, const char *candidate, const char *meaning);

/* Offers the values that suit the option, or leaves them to the shell. What cannot be read offers nothing. */
void completion_offer_values(struct completion *completion, const struct option_spec *spec);
