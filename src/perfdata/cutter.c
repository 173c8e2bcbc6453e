#include "perfdata/cutter.h"

#include <inttypes.h>

#include "base/growth.h"
#include "perfdata/format.h"
#include "perfdata/run.h"

struct error *cutter_peek(struct stream *stream, size_t distance, bool swapped, struct stored_item *item)
{
    *item = (struct stored_item){.record.size = RECORD_HEADER_SIZE};
    for (uint64_t known = 0, needed = RECORD_HEADER_SIZE; known < needed;) {
        TRY(stream_fill(stream, distance + needed));
        known = stream_size(stream) - distance;
        if (known < needed)
            return NULL;
        item->record = stored_record_at(stream->at + distance, swapped);
        if (item->record.size < RECORD_HEADER_SIZE)
            return NULL;
        if (item->record.size <= known)
            item->payload_size = stored_payload_size(&item->record, swapped);
        needed = item->record.size + item->payload_size;
    }
    item->is_whole = true;
    return NULL;
}

static struct error *start_unpacking(struct cutter *cutter, const struct record *record)
{
    struct cursor in = record_body(record);
    in.swapped = cutter->is_swapped;
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&in) : cursor_left(&in);
    const uint8_t *bytes = cursor_bytes(&in, size);
    TRY(cursor_error(&in, "a compressed record"));
    if (size)
        stream_add_compressed(&cutter->unpacked, bytes, size);
    return NULL;
}

static struct error *malformed_record(const struct cutter *cutter, const struct stream *stream)
{
    return error_hint(error_new("the record at offset %#" PRIx64 "%s has an impossible size", stream->offset,
                                stream == &cutter->unpacked ? " of its compressed data" : ""),
                      "The recording is damaged. Copy or record it again.");
}

/* Leaves the block empty if the stream has no whole record. */
static struct error *take_block(struct cutter *cutter, struct stream *stream, struct cut *cut)
{
    struct block *block = &cut->block;
    bool swapped = cutter->is_swapped;
    struct stored_item first;
    TRY(cutter_peek(stream, 0, swapped, &first));
    /* What a crash leaves at the end of a file need not be records. */
    if (first.record.size < RECORD_HEADER_SIZE &&
        (cutter->completeness != RECORDING_UNFINISHED || stream != &cutter->stored))
        return malformed_record(cutter, stream);
    if (!first.is_whole)
        return NULL;

    /* Only a mapped file is cut on a grid. Otherwise a run is best the whole window, which then need not be copied. */
    uint64_t place_in_grid = stream->kind == STREAM_MEMORY ? cutter->position : 0;
    struct run run = run_measure(stream->at, stream_size(stream), place_in_grid, swapped);
    if (run.compressed.bytes && stream == &cutter->stored)
        TRY(start_unpacking(cutter, &run.compressed));
    size_t size = run.size + run.payload_size;
    cutter->unpacked_size += stream == &cutter->unpacked ? size : 0;
    uint64_t stored_size = cutter->position + size - cutter->unpacked_size;
    TRY(growth_check_total(cutter->unpacked_size, stored_size));
    TRY(growth_check_held(cutter->held, stored_size));
    if (!swapped && stream->kind == STREAM_MEMORY) {
        block->bytes = stream->at;
        stream_consume(stream, size);
    } else {
        /* The other stream reads a compressed record from this one's window, which must then stay. */
        block->bytes = block->buffer = run.compressed.bytes ? stream_copy(stream, size) : stream_take(stream, size);
    }
    block->size = run.size;
    block->payload = run.payload_size ? block->bytes + run.size : NULL;
    block->payload_size = run.payload_size;
    if (block->buffer) {
        block->account = &cutter->held;
        cutter->held += size;
    }
    cut->has_descriptions = run.has_descriptions;
    cutter->position += size;
    return NULL;
}

static void end_file(struct cutter *cutter)
{
    if ((stream_size(&cutter->stored) || stream_size(&cutter->unpacked)) && cutter->completeness == RECORDING_WHOLE)
        cutter->completeness = RECORDING_CUT_SHORT;
    stream_free(&cutter->unpacked);
    if (cutter->file_index + 1 < cutter->source->files.count) {
        struct source_file next = cutter->source->files.items[++cutter->file_index];
        cutter->stored = stream_over(next.bytes, next.size, 0);
        return;
    }
    cutter->has_ended = true;
}

static uint64_t consumed_input(const struct cutter *cutter)
{
    uint64_t consumed = cutter->stored.offset;
    for (size_t i = 0; i < cutter->file_index; i++)
        consumed += cutter->source->files.items[i].size;
    return consumed;
}

struct error *cutter_next(struct cutter *cutter, struct cut *cut)
{
    *cut = (struct cut){.block.position = cutter->position};
    while (!cut->block.size && !cutter->has_ended) {
        /* The stored window holds the input of the other, and so moves only once that has run dry. */
        TRY(take_block(cutter, &cutter->unpacked, cut));
        if (!cut->block.size)
            TRY(take_block(cutter, &cutter->stored, cut));
        if (!cut->block.size)
            end_file(cutter);
    }
    cut->consumed = consumed_input(cutter);
    return NULL;
}

void cutter_free(struct cutter *cutter)
{
    stream_free(&cutter->stored);
    stream_free(&cutter->unpacked);
}
