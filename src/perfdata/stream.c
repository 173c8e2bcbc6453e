#include "perfdata/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/growth.h"

enum {
    FIRST_CAPACITY = 256 << 10,
    PIPE_SIZE = 1 << 20, /* the most that an ordinary user may ask for */
    /* No recorder compresses a payload, so more than this is an attempt to exhaust memory. */
    LARGEST_UNPACKED_RECORD = 64 << 20
};

struct stream stream_over(const uint8_t *bytes, size_t size, uint64_t offset)
{
    return (struct stream){.at = bytes, .end = bytes + size, .offset = offset};
}

void pipe_widen(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
}

struct stream stream_from_pipe(int fd)
{
    pipe_widen(fd);
    return (struct stream){.kind = STREAM_PIPE, .fd = fd};
}

void stream_add_compressed(struct stream *stream, const uint8_t *bytes, size_t size)
{
    if (!stream->zstd && !(stream->zstd = ZSTD_createDCtx()))
        out_of_memory();
    stream->kind = STREAM_ZSTD;
    stream->packed = bytes;
    stream->packed_size = size;
}

/* The buffer grows only once it is full, so a size that the input merely claims costs nothing. */
static void make_room(struct stream *stream)
{
    size_t size = stream_size(stream);
    if (size && stream->at != stream->buffer)
        memmove(stream->buffer, stream->at, size);
    if (size == stream->capacity) {
        stream->capacity = max_u64(2 * size, FIRST_CAPACITY);
        stream->buffer = xreallocarray(stream->buffer, stream->capacity, 1);
    }
    stream->at = stream->buffer;
    stream->end = stream->buffer + size;
}

/* False if the alarm went off. */
static bool await_pipe(const struct stream *stream)
{
    struct pollfd watched[] = {{stream->fd, POLLIN}, {stream->alarm ? *stream->alarm : -1, POLLIN}};
    TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1));
    return !watched[1].revents;
}

static struct error *read_pipe(const struct stream *stream, void *room, size_t size, size_t *added)
{
    *added = 0;
    for (bool must_wait = stream->alarm; !must_wait || await_pipe(stream);) {
        ssize_t got = read(stream->fd, room, size);
        if (got >= 0) {
            *added = (size_t)got;
            return NULL;
        }
        if (errno != EAGAIN && errno != EINTR)
            return error_system(errno, "reading failed");
        must_wait = true;
    }
    return NULL;
}

static struct error *unpack(struct stream *stream, void *room, size_t size, size_t *added)
{
    if (stream_size(stream) >= LARGEST_UNPACKED_RECORD)
        return error_new("its compressed data holds a record of an impossible size");
    ZSTD_inBuffer in = {stream->packed, stream->packed_size, 0};
    ZSTD_outBuffer out = {room, size, 0};
    do {
        size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
        if (ZSTD_isError(result))
            return error_new("its compressed data is damaged (%s)", ZSTD_getErrorName(result));
    } while (in.pos < in.size && out.pos < out.size);
    stream->packed += in.pos;
    stream->packed_size -= in.pos;
    *added = out.pos;
    /* zstd holds nothing back once it leaves room, and it objects to being asked again and again. */
    if (out.pos < out.size)
        stream->packed = NULL;
    return NULL;
}

struct error *stream_fill(struct stream *stream, uint64_t size)
{
    while (stream_size(stream) < size && (stream->kind == STREAM_PIPE || stream->packed)) {
        TRY(growth_check_held(2 * stream_size(stream), stream_size(stream))); /* the buffer may double */
        make_room(stream);
        size_t used = stream_size(stream), added = 0;
        if (stream->kind == STREAM_PIPE)
            TRY(read_pipe(stream, stream->buffer + used, stream->capacity - used, &added));
        else
            TRY(unpack(stream, stream->buffer + used, stream->capacity - used, &added));
        if (!added)
            break;
        stream->end += added;
    }
    return NULL;
}

struct error *stream_read(struct stream *stream, void *room, size_t size, size_t *added)
{
    *added = min_u64(size, stream_size(stream));
    if (*added) {
        memcpy(room, stream->at, *added);
        stream_consume(stream, *added);
    } else if (stream->kind == STREAM_PIPE) {
        TRY(read_pipe(stream, room, size, added));
        stream->offset += *added;
    }
    return NULL;
}

void *stream_copy(struct stream *stream, size_t size)
{
    stream_consume(stream, size);
    return xmemdup(stream->at - size, size);
}

void *stream_take(struct stream *stream, size_t size)
{
    if (stream->at != stream->buffer || size < stream->capacity / 2)
        return stream_copy(stream, size);
    uint8_t *taken = stream->buffer;
    size_t rest = stream_size(stream) - size;
    stream->capacity = max_u64(rest, FIRST_CAPACITY);
    stream->at = stream->buffer = memcpy(xmalloc(stream->capacity), taken + size, rest);
    stream->end = stream->at + rest;
    stream->offset += size;
    return taken;
}

/* Moves what it can without a copy. Whatever keeps that from working, a plain read goes on or finds the words. */
static struct error *splice_rest(struct stream *stream, int file, bool *has_ended)
{
    for (;;) {
        TRY(growth_check_held(stream->offset, stream->offset));
        ssize_t moved = splice(stream->fd, NULL, file, NULL, PIPE_SIZE, 0);
        *has_ended = moved == 0;
        if (moved <= 0)
            return NULL;
        stream->offset += (uint64_t)moved;
    }
}

struct error *stream_spool(struct stream *stream, int file, int *failure)
{
    for (;;) {
        *failure = file_write_all(file, stream->at, stream_size(stream));
        if (stream_size(stream))
            stream_consume(stream, stream_size(stream));
        if (*failure)
            return NULL;
        bool has_ended;
        TRY(splice_rest(stream, file, &has_ended));
        if (!has_ended)
            TRY(stream_fill(stream, 1));
        if (!stream_size(stream))
            return NULL;
    }
}

void stream_free(struct stream *stream)
{
    ZSTD_freeDCtx(stream->zstd);
    free(stream->buffer);
    *stream = (struct stream){0};
}
