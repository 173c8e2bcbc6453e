/* Where a recording's bytes go, and what becomes of the file that was there. */
#pragma once

#include "base/file.h"

struct destination {
    int fd;
    char *name;    /* for messages, with quotes */
    bool is_pipe;  /* it cannot be written out of order */
    bool has_name; /* it is a new file, and has been published */
    struct new_file unpublished;
    bool (*is_called_off)(void *context); /* as in struct writer_options */
    void *context;
};

/* "-" is standard output. Even after a failure, the destination must be closed. */
MUST_USE struct error *destination_open(struct destination *destination, const char *path);

/* Gives a new file its name. A regular file of that name becomes NAME.old if it is to be kept and is not empty. */
MUST_USE struct error *destination_publish(struct destination *destination, bool keep_old);

/* Returns 0 or an errno. */
int destination_write(const struct destination *destination, const void *bytes, size_t size);

/* Fails if the file has been deleted since it got its name. */
MUST_USE struct error *destination_check_kept(const struct destination *destination);

/* The error for a write that failed with that errno. */
NEVER_NULL struct error *destination_error(const struct destination *destination, int number);

void destination_close(struct destination *destination);
