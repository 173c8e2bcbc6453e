#include "binary/inflate.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/growth.h"
#include "base/pages.h"
#include "binary/inflate_parallel.h"

enum {
    XZ_MEMORY_LIMIT = 256 << 20,
    LONG_STREAM = 256 << 10
};

/* The size is only a claim, so a lack of memory for it must not end the program. */
static uint8_t *allocate_claimed(size_t stream_size, size_t size)
{
    uint8_t *bytes = size <= growth_limit_of_section(stream_size) ? malloc(max_u64(size, 1)) : NULL;
    if (bytes)
        pages_prefer_huge(bytes, size);
    return bytes;
}

uint8_t *inflate_zlib(const uint8_t *stream, size_t stream_size, size_t size)
{
    AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, size);
    if (bytes && stream_size >= LONG_STREAM && inflate_in_parallel(stream, stream_size, bytes, size))
        return TAKE(bytes);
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
    size_t limit = growth_limit_of_section(stream_size);
    for (size_t capacity = (stream_size + 1) * 16;; capacity = min_u64(capacity * 4, limit)) {
        AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, capacity);
        if (!bytes)
            return NULL;
        uint64_t memory_limit = XZ_MEMORY_LIMIT;
        size_t consumed = 0;
        *size = 0;
        lzma_ret result =
            lzma_stream_buffer_decode(&memory_limit, 0, NULL, stream, &consumed, stream_size, bytes, size, capacity);
        if (result != LZMA_BUF_ERROR || capacity == limit)
            return result == LZMA_OK ? TAKE(bytes) : NULL;
    }
}

/* The file ends with the size. */
static uint8_t *inflate_gzip(const uint8_t *stream, size_t stream_size, size_t *size)
{
    struct cursor in = cursor_over(stream, stream_size);
    in.swapped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    cursor_seek(&in, stream_size - sizeof(uint32_t));
    *size = cursor_u32(&in);
    AUTO_FREE uint8_t *bytes = allocate_claimed(stream_size, *size);
    z_stream state = {
        .next_in = (uint8_t *)stream, .avail_in = (uInt)stream_size, .next_out = bytes, .avail_out = (uInt)*size};
    const int with_gzip_header = 16;
    if (!bytes || inflateInit2(&state, MAX_WBITS + with_gzip_header) != Z_OK)
        return NULL;
    bool is_whole = inflate(&state, Z_FINISH) == Z_STREAM_END && !state.avail_out;
    inflateEnd(&state);
    return is_whole ? TAKE(bytes) : NULL;
}

uint8_t *inflate_file(const uint8_t *stream, size_t stream_size, size_t *size)
{
    switch (stream_size ? stream[0] : 0) {
    case 0xfd:
        return inflate_xz(stream, stream_size, size);
    case 0x28:
        *size = ZSTD_getFrameContentSize(stream, stream_size);
        return inflate_zstd(stream, stream_size, *size);
    case 0x1f:
        return inflate_gzip(stream, stream_size, size);
    default:
        return NULL;
    }
}
