/* Shows long output a screen at a time. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is not running. */
struct pager {
    pid_t pid;
    int fd;
};

/* The descriptor to write to. That is standard output itself unless it is a terminal and there is a pager:
 * the command in PERF_PAGER, or in PAGER, or less. "cat" and "" mean none. */
int pager_start(struct pager *pager);

/* Ends the text, and waits until the user has left the pager. A pager that never ran is an error. */
MUST_USE struct error *pager_finish(struct pager *pager);
