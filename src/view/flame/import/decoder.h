/* Bytes from a descriptor, as they are or through any number of decodings. */
#pragma once

#include <sys/types.h>

#include "perfdata/stream.h"

struct decoder {
    struct stream window;   /* the decoded bytes that are not yet consumed */
    struct decoder *source; /* NULL for the one that reads the descriptor */
    struct z_stream_s *gzip;
    bool is_inside_member; /* of a gzip file, which may have several */
    void *charset;
};

/* The descriptor stays the caller's. */
struct decoder *decoder_new(int fd);

/* If the bytes begin with the mark of gzip, or with the byte-order mark of UTF-16, each of these replaces the decoder
 * by one that owns it and undoes that. UTF-16 becomes UTF-8. */
MUST_USE struct error *decoder_add_gzip(struct decoder **decoder);
MUST_USE struct error *decoder_add_utf16(struct decoder **decoder);

/* Widens the window to at least that size, or as far as the input goes. It may move. */
MUST_USE struct error *decoder_fill(struct decoder *decoder, size_t size);

/* Consumes that many bytes into the caller's buffer, or fewer at the end. */
MUST_USE struct error *decoder_read(struct decoder *decoder, char *buffer, size_t wanted, size_t *size);

/* The bytes that were read from the descriptor. */
uint64_t decoder_stored_size(const struct decoder *decoder);

/* Fails if so many frames are too many to keep for such a size. */
MUST_USE struct error *decoder_check_frames(uint64_t stored_size, uint64_t frames);

/* Where the window starts, if it shows a regular file as that is. Otherwise -1. */
off_t decoder_file_offset(const struct decoder *decoder);

/* Accepts NULL. */
void decoder_free(struct decoder *decoder);
