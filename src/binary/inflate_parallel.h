/* Inflates one long zlib stream on all cores. */
#pragma once

#include "base/macros.h"

/* Whether the stream gave exactly those bytes, with the right checksum. It also declines a few sound streams that no
 * usual compressor makes of debug information, so zlib has the last word. */
bool inflate_in_parallel(const uint8_t *stream, size_t stream_size, uint8_t *bytes, size_t size);
