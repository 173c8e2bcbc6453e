/* Packs kernel records into COMPRESSED records, which together hold one zstd stream. */
#pragma once

#include <zstd.h>

#include "base/output.h"

/* The room that a reader needs for what one COMPRESSED record holds, after what the last one left over. */
#define COMPRESSION_READER_ROOM (516 * 1024)

/* Appends the stored form of a run of whole records. Those that tools write stay plain, and keep their place. */
MUST_USE struct error *compress_records(ZSTD_CCtx *stream, const char *records, size_t size, struct output *out);
