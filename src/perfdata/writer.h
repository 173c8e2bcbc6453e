/* Writes a recording, in the file format or the pipe format. One thread at a time may use a writer.
 *
 * After any failure the writer takes nothing more, and a file holds whole records under a header that is true. */
#pragma once

#include "base/error.h"
#include "perfdata/recording.h"

struct writer_options {
    const char *path;      /* "-" is standard output. It and a FIFO get the pipe format; a terminal is refused */
    int compression_level; /* of zstd, from 1 to 22; 0 for none */
    bool drop_old;         /* an existing file is replaced, and not kept as PATH.old */

    /* The records come from a finished recording. A file takes its name only in writer_finish, events may be added
     * until then, and the writer adds no names or build ids to the stream. */
    bool is_copy;

    /* May be NULL. It is asked whenever a pipe has taken nothing for some seconds, and true makes the write fail. */
    bool (*is_called_off)(void *context);
    void *context;
};

struct writer_totals {
    uint64_t record_bytes; /* as they were added */
    uint64_t stored_bytes; /* what those became, once compressed */
    uint64_t file_bytes;   /* with the header and the features */
};

struct writer;

/* Fails if the destination cannot be written. An existing recording stays as it is until writer_start. */
MUST_USE struct error *writer_open(const struct writer_options *options, struct writer **out);

/* Neither flushes nor finishes. Before writer_start, it leaves no trace. */
void writer_close(struct writer *writer);
DEFINE_CLEANUP(struct writer *, writer_close)

/* Writes the header and the events with their ids and names, and then gives the file its name.
 * A pipe gets the features now. The recording must outlive the writer, and its events must not change. */
MUST_USE struct error *writer_start(struct writer *writer, const struct recording *recording);

/* Adds a run of whole records. They are buffered. A process that writes to a pipe must ignore SIGPIPE. */
MUST_USE struct error *writer_add(struct writer *writer, const void *records, size_t size);

/* Adds one record whose payload lies outside its size (AUXTRACE, TRACING_DATA). */
MUST_USE struct error *writer_add_with_payload(struct writer *writer, const void *record, const void *payload,
                                               size_t payload_size);

/* From now on, a kill of this process leaves a recording that holds all that was added, and that perf reads too. */
MUST_USE struct error *writer_flush(struct writer *writer);

/* Flushes, and writes the features and the build ids as the recording has them now. */
MUST_USE struct error *writer_finish(struct writer *writer);

/* False once somebody has moved the file away from that path. */
bool writer_is_at(const struct writer *writer, const char *path);

bool writer_is_pipe_format(const struct writer *writer);
struct writer_totals writer_totals(const struct writer *writer);
