/* Finds, checks and maps the files that a recording's path stands for. */
#pragma once

#include <time.h>

#include "base/vec.h"
#include "perfdata/reader.h"
#include "perfdata/stream.h"

struct source_file {
    const uint8_t *bytes;
    size_t size;
};

struct source {
    char *name;      /* for messages, with its quotes */
    char *directory; /* NULL unless the path names one */
    bool force;
    void (*on_mapped)(int fd, const char *name);
    int pipe_fd;                   /* -1 unless the input cannot be mapped */
    time_t modified;               /* of the first file */
    VEC(struct source_file) files; /* the one with the header, then a directory's others that are not empty */
};

/* Opens the file that holds the header, or takes the descriptor of `opened` in its place if that is not NULL.
 * The source must be closed even after a failure. */
MUST_USE struct error *source_open(struct source *source, const struct reader_options *options);

/* Adds data.0, data.1 and so on, which `record --threads` writes. */
MUST_USE struct error *source_add_thread_files(struct source *source);

/* Reads the rest of the pipe, and makes all that the stream holds the source's file. */
MUST_USE struct error *source_spool(struct source *source, struct stream *pipe);

void source_close(struct source *source);

/* The time of day in ns at which the recording at that path was last written. 0 for a stream. */
uint64_t source_last_write(const char *path);
