/* Runs another program, with no shell between. */
#pragma once

#include "base/error.h"

struct subprocess {
    const char *const *argv; /* ended by NULL; the program is looked for on PATH */
    int input, output;       /* descriptors for its standard input and output; 0 leaves it this process's own */
    int errors;              /* the same for its standard error */
    int *status;             /* if not NULL, gets the status that it exits with */
};

/* Waits for it. Any exit status but 0 is an error, whose number is ENOENT if there is no such program. */
MUST_USE struct error *subprocess_run(const struct subprocess *subprocess);
