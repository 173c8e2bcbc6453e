#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    STEP = 64 << 10,
    GZIP_WRAPPER = 16,
    MEMORY_LEVEL = 8,
    LEVEL = 3
};

void output_gzip(struct output *out, const void *bytes, size_t size)
{
    z_stream gzip = {.next_in = bytes};
    if (deflateInit2(&gzip, LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    for (int result = Z_OK; result == Z_OK;) {
        size_t left = size - gzip.total_in;
        gzip.avail_in = (uInt)min_u64(left, STEP);
        gzip.next_out = (Bytef *)output_reserve(out, STEP);
        gzip.avail_out = STEP;
        result = deflate(&gzip, left <= STEP ? Z_FINISH : Z_NO_FLUSH);
        out->size += STEP - gzip.avail_out;
    }
    deflateEnd(&gzip);
}
