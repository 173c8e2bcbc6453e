#include "binary/inflate.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"

enum {
    MAX_GROWTH = 1032, /* the most that deflate can reach */
    XZ_MEMORY_LIMIT = 256 << 20
};

/* The size is only a claim, so a lack of memory for it must not end the program. */
static uint8_t *allocate_claimed(size_t stream_size, size_t size)
{
    return size / MAX_GROWTH <= stream_size ? malloc(max_u64(size, 1)) : NULL;
}

uint8_t *inflate_zlib(const uint8_t *stream, size_t stream_size, size_t size)
{
    AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, size);
    uLongf written = size;
    return bytes && uncompress(bytes, &written, stream, stream_size) == Z_OK && written == size ? TAKE(bytes) : NULL;
}

uint8_t *inflate_zstd(const uint8_t *stream, size_t stream_size, size_t size)
{
    AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, size);
    return bytes && ZSTD_decompress(bytes, size, stream, stream_size) == size ? TAKE(bytes) : NULL;
}

uint8_t *inflate_xz(const uint8_t *stream, size_t stream_size, size_t *size)
{
    for (size_t capacity = (stream_size + 1) * 16;; capacity *= 4) {
        AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, capacity);
        if (!bytes)
            return NULL;
        uint64_t memory_limit = XZ_MEMORY_LIMIT;
        size_t consumed = 0;
        *size = 0;
        lzma_ret result =
            lzma_stream_buffer_decode(&memory_limit, 0, NULL, stream, &consumed, stream_size, bytes, size, capacity);
        if (result != LZMA_BUF_ERROR)
            return result == LZMA_OK ? TAKE(bytes) : NULL;
    }
}
