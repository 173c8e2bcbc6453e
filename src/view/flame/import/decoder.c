#include "view/flame/import/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/growth.h"

enum {
    STEP = 256 << 10,
    GZIP_ONLY = 16,
    BYTES_PER_FRAME = 16
};

struct decoder *decoder_new(int fd)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->window = stream_from_pipe(fd);
    return decoder;
}

static bool begins_with(const struct decoder *decoder, const char *mark)
{
    return stream_size(&decoder->window) >= strlen(mark) && memcmp(decoder->window.at, mark, strlen(mark)) == 0;
}

static void wrap(struct decoder **decoder, struct decoder outer)
{
    outer.source = *decoder;
    *decoder = xmemdup(&outer, sizeof outer);
}

struct error *decoder_add_gzip(struct decoder **decoder)
{
    TRY(decoder_fill(*decoder, 2));
    if (!begins_with(*decoder, "\x1f\x8b"))
        return NULL;
    wrap(decoder, (struct decoder){.gzip = xcalloc(1, sizeof(z_stream))});
    if (inflateInit2((*decoder)->gzip, MAX_WBITS + GZIP_ONLY) != Z_OK)
        out_of_memory();
    return NULL;
}

struct error *decoder_add_utf16(struct decoder **decoder)
{
    TRY(decoder_fill(*decoder, 2));
    if (!begins_with(*decoder, "\xff\xfe") && !begins_with(*decoder, "\xfe\xff"))
        return NULL;
    iconv_t charset = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)charset == -1)
        return error_system(errno, "it is in UTF-16, which cannot be converted here");
    wrap(decoder, (struct decoder){.charset = charset});
    return NULL;
}

static struct error *inflate_some(struct decoder *decoder, struct stream *in)
{
    z_stream *gzip = decoder->gzip;
    size_t available = min_u64(stream_size(in), STEP);
    gzip->next_in = in->at;
    gzip->avail_in = (uInt)available;
    gzip->next_out = decoder->window.buffer + stream_size(&decoder->window);
    gzip->avail_out = STEP;
    int result = inflate(gzip, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return error_new("its gzip data is damaged (%s)", gzip->msg ? gzip->msg : zError(result));
    stream_consume(in, available - gzip->avail_in);
    decoder->window.end = gzip->next_out;
    TRY(growth_check_held(stream_size(&decoder->window), in->offset));
    decoder->is_inside_member = result != Z_STREAM_END && gzip->total_in;
    if (result == Z_STREAM_END)
        inflateReset(gzip);
    return NULL;
}

static struct error *convert_some(struct decoder *decoder, struct stream *in)
{
    char *from = (char *)in->at, *to = (char *)decoder->window.end;
    size_t left = stream_size(in), room = STEP;
    if (iconv(decoder->charset, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ)
        return error_new("it begins as UTF-16 and goes on as something else");
    stream_consume(in, stream_size(in) - left);
    decoder->window.end = (uint8_t *)to;
    return NULL;
}

static void make_room_for_step(struct stream *window)
{
    size_t size = stream_size(window);
    if (window->buffer && window->at && window->at != window->buffer)
        memmove(window->buffer, window->at, size);
    if (size + STEP > window->capacity) {
        window->capacity = 2 * size + STEP;
        window->buffer = xreallocarray(window->buffer, window->capacity, 1);
    }
    window->at = window->buffer;
    window->end = window->buffer + size;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each decoding */
struct error *decoder_fill(struct decoder *decoder, size_t size)
{
    if (!decoder->source)
        return stream_fill(&decoder->window, size);
    struct stream *in = &decoder->source->window;
    while (stream_size(&decoder->window) < size) {
        make_room_for_step(&decoder->window);
        size_t had = stream_size(&decoder->window), waiting = stream_size(in);
        TRY(decoder->gzip ? inflate_some(decoder, in) : convert_some(decoder, in));
        if (stream_size(&decoder->window) > had || stream_size(in) < waiting)
            continue;
        TRY(decoder_fill(decoder->source, waiting + 1));
        if (stream_size(in) > waiting)
            continue;
        if (waiting || decoder->is_inside_member)
            return error_new("its %s data is cut short", decoder->gzip ? "gzip" : "UTF-16");
        break;
    }
    return NULL;
}

struct error *decoder_read(struct decoder *decoder, char *buffer, size_t wanted, size_t *size)
{
    struct stream *window = &decoder->window;
    *size = 0;
    for (size_t added = 1; added && *size < wanted; *size += added) {
        if (decoder->source)
            TRY(decoder_fill(decoder, 1));
        TRY(stream_read(window, buffer + *size, wanted - *size, &added));
    }
    return NULL;
}

uint64_t decoder_stored_size(const struct decoder *decoder)
{
    while (decoder->source)
        decoder = decoder->source;
    return decoder->window.offset + stream_size(&decoder->window);
}

struct error *decoder_check_frames(uint64_t stored_size, uint64_t frames)
{
    return growth_check_held(frames * BYTES_PER_FRAME, stored_size);
}

off_t decoder_file_offset(const struct decoder *decoder)
{
    struct stat status;
    if (decoder->source || fstat(decoder->window.fd, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    off_t end = lseek(decoder->window.fd, 0, SEEK_CUR);
    return end < 0 || end > status.st_size ? -1 : end - (off_t)stream_size(&decoder->window);
}

void decoder_free(struct decoder *decoder)
{
    while (decoder) {
        if (decoder->gzip)
            inflateEnd(decoder->gzip);
        free(decoder->gzip);
        if (decoder->charset)
            iconv_close(decoder->charset);
        stream_free(&decoder->window);
        struct decoder *source = decoder->source;
        free(decoder);
        decoder = source;
    }
}
