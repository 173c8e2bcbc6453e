/* The files that a recording goes into: one, or with --switch-output a piece after another. As in perf, a piece is
 * written under the output's own name, and becomes NAME.TIMESTAMP once it is whole. */
#pragma once

#include "perfdata/writer.h"

/* A zeroed one makes one file. */
struct rotation_options {
    bool stamps_names;
    bool switches; /* on SIGUSR2, and by the next two where they are not 0 */
    uint64_t size, interval_ms;
    uint64_t largest_file;              /* a file of that size ends the recording; 0 for no limit */
    uint64_t most_files;                /* older pieces are deleted; 0 keeps all */
    void (*announce)(const char *path); /* of a piece that is whole; may be NULL, and runs on any thread */
};

struct rotation {
    const struct rotation_options *options;
    struct writer_options destination;
    struct writer *writer;
    VEC(char *) pieces;  /* that may have to be deleted, oldest first */
    uint64_t last_stamp; /* in hundredths of a second */
    uint64_t due_at_ms;  /* belongs to the thread that calls rotation_is_due */
};

/* Opens the first file. Call it after the command is forked, and before any thread starts.
 * Close it even after a failure. */
MUST_USE struct error *rotation_open(struct rotation *rotation, const struct rotation_options *options,
                                     const struct writer_options *destination);
void rotation_close(struct rotation *rotation);

/* Whether a signal or the time asks for a new piece. It says so once. */
bool rotation_is_due(struct rotation *rotation);

/* Finishes the file, and gives it its name. Unless it is the last, `writer` is then a new one that is not started. */
MUST_USE struct error *rotation_finish_file(struct rotation *rotation, bool is_last, uint64_t *size);
