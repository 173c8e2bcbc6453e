/* A window on bytes that come from memory, from a pipe or out of zstd. A zeroed stream is empty. */
#pragma once

#include "base/error.h"

struct stream {
    const uint8_t *at, *end; /* the bytes that are here and not yet consumed */
    uint64_t offset;         /* of `at`, in all that the stream gives */

    enum {
        STREAM_MEMORY,
        STREAM_PIPE,
        STREAM_ZSTD
    } kind;
    uint8_t *buffer;
    size_t capacity;
    int fd;
    /* NULL, or a descriptor that ends the wait for the pipe, and the pipe with it, once it is readable. */
    const int *alarm;
    struct ZSTD_DCtx_s *zstd;
    const uint8_t *packed;
    size_t packed_size;
};

struct stream stream_over(const uint8_t *bytes, size_t size, uint64_t offset);

/* A wider pipe wakes both ends less often. Nothing for another kind of file, or if the kernel refuses. */
void pipe_widen(int fd);

/* The descriptor stays the caller's. */
struct stream stream_from_pipe(int fd);

/* Gives an empty stream, or one made by this function, its next piece of compressed data.
 * The bytes must stay until stream_fill falls short. */
void stream_add_compressed(struct stream *stream, const uint8_t *bytes, size_t size);

/* Widens the window to at least that size, or as far as the input goes. It may move. */
MUST_USE struct error *stream_fill(struct stream *stream, uint64_t size);

/* Consumes up to that many bytes into the caller's buffer: the window's, or else straight from the pipe.
 * It adds none at the end. */
MUST_USE struct error *stream_read(struct stream *stream, void *room, size_t size, size_t *added);

/* Both consume that many bytes of the window, and give them for the caller to free. The second may part with the
 * stream's own buffer to spare a copy, which moves the window. */
NEVER_NULL void *stream_copy(struct stream *stream, size_t size);
NEVER_NULL void *stream_take(struct stream *stream, size_t size);

/* Consumes all that is left of a pipe into a file. The failure to write is an errno, or 0. */
MUST_USE struct error *stream_spool(struct stream *stream, int file, int *failure);

/* Leaves the stream empty. */
void stream_free(struct stream *stream);

static inline size_t stream_size(const struct stream *stream)
{
    return stream->at ? (size_t)(stream->end - stream->at) : 0;
}

/* The bytes stay in place until the next stream_fill. */
static inline void stream_consume(struct stream *stream, size_t size)
{
    stream->at += size;
    stream->offset += size;
}
