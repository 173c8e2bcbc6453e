/* The stream is cut into pieces. A worker guesses where a block starts in its piece, and decodes from there into cells.
 * When its turn comes the guess is checked against the end of the piece before, and a wrong one is decoded again.
 * In its turn it works out only the window that the next piece needs, and it writes its bytes afterwards. */
#include "binary/inflate_parallel.h"

#include <zlib.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/parallel.h"
#include "binary/deflate_run.h"

enum {
    HEADER_BITS = 16,
    SMALLEST_PIECE = 128 << 10,
    LARGEST_PIECE = 1 << 20,
    WANTED_PIECES = 16,
    MOST_CELLS_PER_BYTE = 32,
    ADLER_MODULUS = 65521,
    LANES = 16,
    STRETCH = 4096 * LANES /* the sums of its lanes fit in 32 bits */
};

struct piece {
    size_t offset, size; /* of its bytes */
    uLong checksum;
};

struct worker {
    struct deflate_run *run;
    uint64_t decoded_from; /* 0 if it has no cells */
    struct piece *unfinished;
    uint8_t byte_of_cell[FIRST_WINDOW_CELL + DEFLATE_WINDOW];
};

struct inflation {
    const uint8_t *stream;
    size_t stream_size, piece_size;
    uint8_t *bytes;
    size_t size;
    struct piece *pieces;
    struct worker *workers;

    /* These change only in a worker's turn. */
    uint64_t position;
    size_t written;
    bool has_ended;
    uint8_t window[DEFLATE_WINDOW];
};

/* Adler-32 in lanes, which compilers turn into vector instructions: several times as fast as zlib's. */
static uLong continue_checksum(uLong checksum, const uint8_t *bytes, size_t size)
{
    uint32_t sums[LANES] = {0}, sums_of_sums[LANES] = {0};
    size_t whole = size - size % LANES;
    for (size_t at = 0; at < whole; at += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            sums[lane] += bytes[at + lane];
            sums_of_sums[lane] += sums[lane];
        }
    }
    uint64_t low = checksum & UINT16_MAX, high = (checksum >> 16) + whole * low;
    for (size_t lane = 0; lane < LANES; lane++) {
        low += sums[lane];
        high += (uint64_t)LANES * sums_of_sums[lane] - lane * sums[lane];
    }
    return adler32_z(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS, bytes + whole, size - whole);
}

static void translate(const struct worker *worker, const uint16_t *cells, size_t count, uint8_t *restrict bytes)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        bytes[i] = worker->byte_of_cell[cells[i]];
}

static void finish_piece(void *context, UNUSED unsigned thread, size_t worker_number)
{
    const struct inflation *inflation = context;
    struct worker *worker = &inflation->workers[worker_number];
    struct piece *piece = TAKE(worker->unfinished);
    if (!piece)
        return;
    uint8_t *bytes = inflation->bytes + piece->offset;
    piece->checksum = adler32_z(0, NULL, 0);
    for (size_t at = 0; at < piece->size; at += STRETCH) {
        size_t count = min_u64(STRETCH, piece->size - at);
        translate(worker, worker->run->cells + at, count, bytes + at);
        piece->checksum = continue_checksum(piece->checksum, bytes + at, count);
    }
}

static uint64_t start_of_piece(const struct inflation *inflation, size_t index)
{
    return HEADER_BITS + 8 * (uint64_t)index * inflation->piece_size;
}

static void decode_piece(void *context, unsigned worker_number, size_t index)
{
    const struct inflation *inflation = context;
    struct worker *worker = &inflation->workers[worker_number];
    finish_piece(context, worker_number, worker_number);
    if (!worker->run)
        worker->run = deflate_run_new(inflation->stream, inflation->stream_size,
                                      min_u64(inflation->size, MOST_CELLS_PER_BYTE * inflation->piece_size));
    if (!worker->run)
        return;
    uint64_t end = start_of_piece(inflation, index + 1);
    uint64_t start = index ? deflate_run_guess(worker->run, start_of_piece(inflation, index), end) : HEADER_BITS;
    worker->decoded_from = start < end && deflate_run_decode(worker->run, start, end) ? start : 0;
}

static void advance_window(struct worker *worker, uint8_t *window)
{
    for (size_t cell = 0; cell < FIRST_WINDOW_CELL; cell++)
        worker->byte_of_cell[cell] = (uint8_t)cell;
    memcpy(worker->byte_of_cell + FIRST_WINDOW_CELL, window, DEFLATE_WINDOW);
    translate(worker, worker->run->cells + worker->run->count - DEFLATE_WINDOW, DEFLATE_WINDOW, window);
}

static bool place_piece(void *context, unsigned worker_number, size_t index)
{
    struct inflation *inflation = context;
    struct worker *worker = &inflation->workers[worker_number];
    struct deflate_run *run = worker->run;
    bool is_decoded = run && (worker->decoded_from == inflation->position ||
                              deflate_run_decode(run, inflation->position, start_of_piece(inflation, index + 1)));
    if (!is_decoded || run->count > inflation->size - inflation->written)
        return false;

    worker->unfinished = &inflation->pieces[index];
    *worker->unfinished = (struct piece){.offset = inflation->written, .size = run->count};
    advance_window(worker, inflation->window);
    inflation->written += run->count;
    inflation->position = run->end;
    inflation->has_ended = run->is_last;
    return !run->is_last;
}

static struct cursor big_endian_cursor(const uint8_t *stream, size_t stream_size, uint64_t offset)
{
    struct cursor in = cursor_over(stream, stream_size);
    in.swapped = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__;
    cursor_seek(&in, offset);
    return in;
}

/* DEFLATE with a window of at most 32 KiB, and no preset dictionary. */
static bool has_usual_header(const uint8_t *stream, size_t stream_size)
{
    struct cursor in = big_endian_cursor(stream, stream_size, 0);
    uint16_t header = cursor_u16(&in);
    return (header & 0x8f20) == Z_DEFLATED << 8 && header % 31 == 0;
}

static bool has_right_checksum(const struct inflation *inflation, size_t piece_count)
{
    uLong checksum = adler32_z(0, NULL, 0);
    for (const struct piece *piece = inflation->pieces; piece < inflation->pieces + piece_count; piece++)
        if (piece->size)
            checksum = adler32_combine(checksum, piece->checksum, (z_off_t)piece->size);
    struct cursor in = big_endian_cursor(inflation->stream, inflation->stream_size, (inflation->position + 7) / 8);
    return cursor_u32(&in) == checksum && !in.failed;
}

bool inflate_in_parallel(const uint8_t *stream, size_t stream_size, uint8_t *bytes, size_t size)
{
    if (!has_usual_header(stream, stream_size))
        return false;
    size_t piece_size = min_u64(max_u64(stream_size / WANTED_PIECES, SMALLEST_PIECE), LARGEST_PIECE);
    size_t piece_count = (stream_size + piece_size - 1) / piece_size;
    unsigned worker_count = (unsigned)min_u64(parallel_workers(), piece_count);
    AUTO_FREE struct piece *pieces = xcalloc(piece_count, sizeof *pieces);
    AUTO_FREE struct worker *workers = xcalloc(worker_count, sizeof *workers);
    struct inflation inflation = {stream, stream_size, piece_size, bytes, size, pieces, workers, HEADER_BITS};

    parallel_in_order(worker_count, piece_count, decode_piece, place_piece, &inflation);
    parallel_for(worker_count, worker_count, finish_piece, &inflation);
    for (unsigned i = 0; i < worker_count; i++)
        free(workers[i].run);
    return inflation.has_ended && inflation.written == size && has_right_checksum(&inflation, piece_count);
}
