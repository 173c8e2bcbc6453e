/* Where a recording's bytes go, and what becomes of the file that was there. */
#pragma once

#include "base/file.h"

struct destination {
    int fd;
    char *name;   /* for messages, with quotes */
    bool is_pipe; /* it cannot be written out of order */
    struct new_file unpublished;
};

/* "-" is standard output. Even after a failure, the destination must be closed. */
MUST_USE struct error *destination_open(struct destination *destination, const char *path);

/* Gives a new file its name. A regular file of that name becomes NAME.old if it is to be kept and is not empty. */
MUST_USE struct error *destination_publish(struct destination *destination, bool keep_old);

/* The error for a write that failed with that errno. */
NEVER_NULL struct error *destination_error(const struct destination *destination, int number);

void destination_close(struct destination *destination);
