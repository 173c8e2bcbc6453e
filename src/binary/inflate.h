/* Decompression of what ELF files hold. Each function gives bytes for the caller to free, or NULL if the stream is
 * damaged or grows past the limit of base/growth.h. */
#pragma once

#include "base/macros.h"

/* These must come to exactly the stated size. */
uint8_t *inflate_zlib(const uint8_t *stream, size_t stream_size, size_t size);
uint8_t *inflate_zstd(const uint8_t *stream, size_t stream_size, size_t size);

uint8_t *inflate_xz(const uint8_t *stream, size_t stream_size, size_t *size);

/* A whole file in the format of xz, zstd or gzip. */
uint8_t *inflate_file(const uint8_t *stream, size_t stream_size, size_t *size);
