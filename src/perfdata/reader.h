/* Reads a recording in any of its forms (file, pipe, directory, compressed, either byte order)
 * and hands out its records in file order, plain and in host byte order. */
#pragma once

#include "base/error.h"
#include "perfdata/record.h"
#include "perfdata/recording.h"

/* A run of whole records, each at least a header long, of about 256 KiB at most. Hop through it by record.size.
 * A record whose payload lies outside its size (AUXTRACE, TRACING_DATA) is the last of its block. */
struct block {
    const uint8_t *bytes;
    size_t size;       /* 0 at the end of the recording */
    uint64_t position; /* grows from block to block; the file offset in a plain file */
    const uint8_t *payload;
    size_t payload_size;
    void *buffer;              /* the reader's: NULL if the bytes are mapped from a file */
    _Atomic uint64_t *account; /* the reader's count of such bytes, so a block is released before its reader */
};

typedef VEC(struct block) block_list;

struct reader_options {
    const char *path; /* "-" is standard input */
    bool force;       /* accept a file that belongs to neither root nor this user */
    const struct notifier *notifier;

    /* NULL, or a stream from a descriptor that stands in for the path, with nothing consumed. The reader empties it.
     * The descriptor stays the caller's, and open until the reader is closed. */
    struct stream *opened;

    /* NULL, or is shown each file that has been mapped. The descriptor is closed afterwards. */
    void (*on_mapped)(int fd, const char *name);
};

struct reader;

/* Reads the header, or a pipe's leading description records, which still appear in the blocks. */
MUST_USE struct error *reader_open(const struct reader_options *options, struct reader **out);
void reader_close(struct reader *reader);
DEFINE_CLEANUP(struct reader *, reader_close)

/* It may gain build ids and event names during reader_next, in a pipe events too, and changes at no other time. */
struct recording *reader_recording(struct reader *reader);

/* From now on a thread reads and decompresses ahead, unless the blocks are mapped. It rules out reader_is_ready. */
void reader_read_ahead(struct reader *reader);

/* A recording that is cut short or was never finished ends after its last whole record, with a warning.
 * From a live pipe, a block comes as soon as it has a whole record. */
MUST_USE struct error *reader_next(struct reader *reader, struct block *block);

/* Takes the blocks, which are the last that reader_next gave, and will give them again. */
void reader_put_back(struct reader *reader, block_list *blocks);

/* What stands in for the input of a reader, which closes it. */
struct block_source {
    struct error *(*next)(void *context, struct block *block);
    void (*close)(void *context);
    void *context;
};

/* From now on reader_next gives the source's blocks. Their records are in their final order, whatever their times. */
void reader_divert(struct reader *reader, struct block_source source);
bool reader_is_diverted(const struct reader *reader);

/* Whether reader_next would return without waiting for a pipe's writer to have something new. */
bool reader_is_ready(const struct reader *reader);

/* Whether every block is mapped from a file, and so costs no memory while evicted. */
bool reader_is_mapped(const struct reader *reader);

/* All that is unread of the current file, unchecked, if the next blocks will be cut from it as perfdata/run.h says.
 * Otherwise it is empty. */
struct block reader_rest(const struct reader *reader);

/* Steps over the plain run with which the rest starts, as reader_next would. */
void reader_skip(struct reader *reader, size_t size);

/* Gives back the pages of a mapped block, which stays readable. Nothing for other blocks. Any thread may call it. */
void block_evict(const struct block *block);

/* Ends the life of a block. Any thread may call it. */
void block_release(struct block *block);

/* The bytes of the input that are consumed, and their total, which is 0 when unknown. */
void reader_progress(const struct reader *reader, uint64_t *done, uint64_t *total);
