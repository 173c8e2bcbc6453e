/* Blocks are cut without regard to lines. A worker prepares the whole lines in its block, and the line that straddles
 * a cut is joined when its end has the turn. */
#include "view/flame/import/line_blocks.h"

#include <errno.h>
#include <unistd.h>

#include "base/output.h"
#include "base/parallel.h"
#include "base/turn.h"

enum {
    BLOCK_SIZE = 128 << 10,
    DESK_FOR_JOINED_LINES = MOST_TEXT_WORKERS
};

struct raw_block {
    char *bytes;
    size_t size;
    struct piece whole_lines;
    bool has_line_end;
    uint64_t stored_size; /* of the input up to here */
    struct error *failure;
};

struct reading {
    struct lines *lines;
    const struct block_handler *handler;
    struct raw_block blocks[MOST_TEXT_WORKERS];
    struct output unfinished_line;

    /* A plain file is read by all at once, and anything else in turn. */
    off_t file_offset; /* of the first block, or -1 */
    struct turn turn;
    bool has_ended;
};

static void read_from_file(const struct reading *reading, size_t number, struct raw_block *block)
{
    uint64_t start = (uint64_t)reading->file_offset + (uint64_t)number * BLOCK_SIZE;
    while (block->size < BLOCK_SIZE) {
        ssize_t size = TEMP_FAILURE_RETRY(pread(reading->lines->decoder->window.fd, block->bytes + block->size,
                                                BLOCK_SIZE - block->size, (off_t)(start + block->size)));
        if (size < 0)
            block->failure = error_system(errno, "reading failed");
        if (size <= 0)
            break;
        block->size += (size_t)size;
    }
    block->stored_size = start + block->size;
}

static void read_in_turn(struct reading *reading, size_t number, struct raw_block *block)
{
    turn_await(&reading->turn, number);
    if (!reading->has_ended)
        block->failure = decoder_read(reading->lines->decoder, block->bytes, BLOCK_SIZE, &block->size);
    block->stored_size = decoder_stored_size(reading->lines->decoder);
    reading->has_ended = block->size < BLOCK_SIZE;
    turn_pass(&reading->turn);
}

static void prepare_block(void *context, unsigned worker, size_t number)
{
    struct reading *reading = context;
    struct raw_block *block = &reading->blocks[worker];
    error_free(block->failure);
    *block = (struct raw_block){block->bytes ? block->bytes : xmalloc(BLOCK_SIZE)};
    if (reading->file_offset >= 0)
        read_from_file(reading, number, block);
    else
        read_in_turn(reading, number, block);
    const char *first = memchr(block->bytes, reading->lines->separator, block->size);
    const char *last = memrchr(block->bytes, reading->lines->separator, block->size);
    block->has_line_end = first;
    if (!first)
        return;
    block->whole_lines = (struct piece){first + 1, last + 1};
    reading->handler->prepare(reading->handler->context, worker, block->whole_lines);
}

static void handle_now(const struct block_handler *handler, struct piece lines)
{
    handler->prepare(handler->context, DESK_FOR_JOINED_LINES, lines);
    handler->take(handler->context, DESK_FOR_JOINED_LINES);
}

static void finish_line(struct reading *reading)
{
    struct output *line = &reading->unfinished_line;
    if (line->size)
        handle_now(reading->handler, (struct piece){line->data, line->data + line->size});
    line->size = 0;
}

static struct error *take_lines(struct reading *reading, unsigned worker)
{
    struct raw_block *block = &reading->blocks[worker];
    struct output *line = &reading->unfinished_line;
    const char *end = block->bytes + block->size;
    TRY(TAKE(block->failure));
    TRY(lines_check_progress(reading->lines, block->stored_size));
    output_bytes(line, block->bytes, (size_t)((block->has_line_end ? block->whole_lines.start : end) - block->bytes));
    TRY(lines_check_length(reading->lines, line->size));
    if (block->has_line_end) {
        finish_line(reading);
        reading->handler->take(reading->handler->context, worker);
        output_bytes(line, block->whole_lines.end, (size_t)(end - block->whole_lines.end));
    }
    if (block->size < BLOCK_SIZE)
        finish_line(reading);
    return NULL;
}

static bool take_block(void *context, unsigned worker, UNUSED size_t number)
{
    struct reading *reading = context;
    reading->lines->failure = take_lines(reading, worker);
    return !reading->lines->failure && reading->blocks[worker].size == BLOCK_SIZE;
}

void line_blocks_read(struct lines *lines, const struct block_handler *handler)
{
    handle_now(handler, lines->block);
    struct reading reading = {
        .lines = lines,
        .handler = handler,
        .file_offset = decoder_file_offset(lines->decoder),
        .turn = TURN_INITIALIZER,
    };
    unsigned workers = (unsigned)min_u64(parallel_workers(), MOST_TEXT_WORKERS);
    bool is_from_pipe = reading.file_offset < 0 && !lines->decoder->source;
    workers -= is_from_pipe && workers > 1; /* its writer needs a core */
    parallel_in_order(workers, SIZE_MAX, prepare_block, take_block, &reading);
    for (unsigned i = 0; i < workers; i++) {
        free(reading.blocks[i].bytes);
        error_free(reading.blocks[i].failure);
    }
    output_free(&reading.unfinished_line);
}
