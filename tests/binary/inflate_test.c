#include "unit.h"

#include <zlib.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "binary/inflate.h"
#include "binary/inflate_parallel.h"

enum {
    SIZE = 900 << 10,
    ROOM = 2 * SIZE
};

struct stream {
    uint8_t *bytes;
    size_t size;
};

static void stream_free(struct stream *stream)
{
    free(stream->bytes);
}

/* Bytes of very unequal frequency, which get words of every size, between repeats of every length and distance. */
static uint8_t *make_content(void)
{
    uint8_t *content = xmalloc(SIZE);
    for (size_t at = 0; at < SIZE;) {
        uint64_t lot = hash_u64(at + 1);
        size_t distance = 1 + (lot >> 8) % (1U << (lot >> 28) % 16);
        size_t length = lot % 16 || distance > at ? 0 : 3 + (lot >> 32) % (1U << (lot >> 44) % 10) / 2;
        for (; length && at < SIZE; length--, at++)
            content[at] = content[at - distance];
        if (at < SIZE)
            content[at++] = (uint8_t)(16 * __builtin_ctzll(lot >> 16 | 1 << 15) + (lot >> 60));
    }
    return content;
}

/* A flush after each step adds an empty stored block. */
static struct stream pack(const uint8_t *content, size_t size, int level, int strategy, size_t step)
{
    struct stream stream = {xmalloc(ROOM)};
    z_stream state = {.next_in = (uint8_t *)content, .next_out = stream.bytes, .avail_out = ROOM};
    assert_int_equal(deflateInit2(&state, level, Z_DEFLATED, MAX_WBITS, 8, strategy), Z_OK);
    for (size_t at = 0; at < size; at += step) {
        state.avail_in = (uInt)min_u64(step, size - at);
        deflate(&state, at + step < size ? Z_SYNC_FLUSH : Z_FINISH);
    }
    stream.size = state.total_out;
    assert_int_equal(deflateEnd(&state), Z_OK);
    return stream;
}

static void assert_inflates(const uint8_t *content, size_t size, int level, int strategy, size_t step)
{
    CLEANUP(stream_free) struct stream stream = pack(content, size, level, strategy, step);
    static const char *const thread_counts[] = {"1", "3"};
    for (size_t i = 0; i < ARRAY_SIZE(thread_counts); i++) {
        assert_int_equal(setenv("SEAR_THREADS", thread_counts[i], 1), 0);
        AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
        assert_true(inflate_in_parallel(stream.bytes, stream.size, bytes, size));
        assert_int_equal(memcmp(bytes, content, size), 0);
    }
}

TEST(every_kind_of_block_gives_back_what_was_packed)
{
    AUTO_FREE uint8_t *content = make_content();
    assert_inflates(content, SIZE, 6, Z_DEFAULT_STRATEGY, SIZE);
    assert_inflates(content, SIZE, 1, Z_DEFAULT_STRATEGY, 5000);
    assert_inflates(content, SIZE, 1, Z_HUFFMAN_ONLY, SIZE);
    assert_inflates(content, SIZE, 1, Z_RLE, SIZE);
    assert_inflates(content, SIZE, 1, Z_FIXED, SIZE);
    assert_inflates(content, SIZE, Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY, SIZE);
    assert_inflates(content, 1, 6, Z_DEFAULT_STRATEGY, SIZE);
}

TEST(blocks_that_are_only_the_content_of_stored_ones_mislead_nobody)
{
    AUTO_FREE uint8_t *content = make_content();
    CLEANUP(stream_free) struct stream inner = pack(content, SIZE, 1, Z_DEFAULT_STRATEGY, 2000);
    assert_inflates(inner.bytes, inner.size, Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY, SIZE);
}

TEST(a_stream_of_countless_blocks_is_left_to_zlib)
{
    AUTO_FREE uint8_t *content = make_content();
    CLEANUP(stream_free) struct stream stream = pack(content, SIZE / 2, 1, Z_FIXED, 16);
    AUTO_FREE uint8_t *bytes = inflate_zlib(stream.bytes, stream.size, SIZE / 2);
    assert_non_null(bytes);
    assert_int_equal(memcmp(bytes, content, SIZE / 2), 0);
}

TEST(a_damaged_or_cut_stream_or_a_wrong_size_is_refused)
{
    AUTO_FREE uint8_t *content = make_content();
    CLEANUP(stream_free) struct stream stream = pack(content, SIZE, 1, Z_DEFAULT_STRATEGY, SIZE);
    AUTO_FREE uint8_t *bytes = xmalloc(SIZE + 1);
    assert_false(inflate_in_parallel(stream.bytes, stream.size, bytes + 2, SIZE - 1));
    assert_false(inflate_in_parallel(stream.bytes, stream.size, bytes, SIZE + 1));
    for (size_t from_edge = 1; from_edge < stream.size; from_edge *= 3) {
        AUTO_FREE uint8_t *cut = xmemdup(stream.bytes, stream.size - from_edge);
        assert_false(inflate_in_parallel(cut, stream.size - from_edge, bytes, SIZE));
        stream.bytes[from_edge] ^= 0xff;
        assert_false(inflate_in_parallel(stream.bytes, stream.size, bytes, SIZE));
        stream.bytes[from_edge] ^= 0xff;
    }
}

RUN_TESTS(cmocka_unit_test(every_kind_of_block_gives_back_what_was_packed),
          cmocka_unit_test(blocks_that_are_only_the_content_of_stored_ones_mislead_nobody),
          cmocka_unit_test(a_stream_of_countless_blocks_is_left_to_zlib),
          cmocka_unit_test(a_damaged_or_cut_stream_or_a_wrong_size_is_refused))
