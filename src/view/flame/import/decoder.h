/* Bytes from a descriptor, as they are or through any number of decodings. */
#pragma once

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

/* Fails if so many frames are too many to keep for the bytes that were read from the descriptor. */
MUST_USE struct error *decoder_check_frames(const struct decoder *decoder, uint64_t frames);

/* Accepts NULL. */
void decoder_free(struct decoder *decoder);
