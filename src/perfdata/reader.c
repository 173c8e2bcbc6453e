#include "perfdata/reader.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/growth.h"
#include "perfdata/describe.h"
#include "perfdata/features.h"
#include "perfdata/file_header.h"
#include "perfdata/run.h"
#include "perfdata/source.h"

#define HEADER_SIZE sizeof(struct perf_event_header)

struct reader {
    struct source source;
    const struct notifier *notifier;
    struct recording *recording;
    struct stream stored;   /* the records of the current file, or of the pipe */
    struct stream unpacked; /* those that its compressed records hold */
    size_t file_index;
    uint64_t position;
    uint64_t unpacked_size;   /* the part of the position that came out of compressed records */
    _Atomic uint64_t held;    /* by the buffers of blocks that are not yet released */
    uint64_t described_until; /* the position before which reader_open has read the descriptions */
    enum completeness completeness;
    bool may_be_compressed;
    bool has_warned_of_description, has_warned_of_end;
    bool has_ended;
    block_list put_back; /* the next one last */
    struct block_source stand_in;
};

/* A record as it is stored, with what follows it. */
struct item {
    struct record record;
    uint64_t payload_size;
    bool is_whole;
};

/* Waits for the record at that distance in the window. It is not whole if the input ends first or is malformed. */
static struct error *peek(struct stream *stream, size_t distance, bool swapped, struct item *item)
{
    *item = (struct item){.record.size = HEADER_SIZE};
    for (uint64_t known = 0, needed = HEADER_SIZE; known < needed;) {
        TRY(stream_fill(stream, distance + needed));
        known = stream_size(stream) - distance;
        if (known < needed)
            return NULL;
        item->record = stored_record_at(stream->at + distance, swapped);
        if (item->record.size < HEADER_SIZE)
            return NULL;
        if (item->record.size <= known)
            item->payload_size = stored_payload_size(&item->record, swapped);
        needed = item->record.size + item->payload_size;
    }
    item->is_whole = true;
    return NULL;
}

static void warn_of_description(struct reader *reader, struct error *damage)
{
    if (damage && !reader->has_warned_of_description)
        notify_warning(reader->notifier, "%s: skipping %s", reader->source.name, damage->message);
    reader->has_warned_of_description |= damage != NULL;
    error_free(damage);
}

/* The record is in host byte order. */
static void describe(struct reader *reader, const uint8_t *bytes, size_t payload_size)
{
    struct record record = record_at(bytes);
    warn_of_description(reader, describe_from_record(reader->recording, &record, bytes + record.size, payload_size));
}

/* Before perf had FEATURE records, Google's began a pipe with a type of record for each feature, from the host name
 * to the NUMA topology. Those numbers now mean other things, so these records stay out of the blocks. */
static struct error *take_numbered_features(struct reader *reader)
{
    bool swapped = reader->recording->is_swapped;
    for (bool is_first = true;; is_first = false) {
        struct item item;
        TRY(peek(&reader->stored, 0, swapped, &item));
        uint32_t feature = item.record.type - RECORD_ID_INDEX + FEATURE_HOSTNAME;
        if (!item.is_whole || feature < FEATURE_HOSTNAME || feature > FEATURE_NUMA_TOPOLOGY)
            return NULL;
        struct cursor body = record_body(&item.record), name = body;
        name.swapped = swapped;
        uint32_t name_size = cursor_u32(&name);
        if (is_first && (feature != FEATURE_HOSTNAME || !name_size || name_size != cursor_left(&name)))
            return NULL;
        warn_of_description(reader, read_streamed_feature(reader->recording, feature, body.at, cursor_left(&body)));
        stream_consume(&reader->stored, item.record.size);
    }
}

static struct error *read_leading_descriptions(struct reader *reader)
{
    bool swapped = reader->recording->is_swapped;
    for (size_t distance = 0;;) {
        struct item item;
        TRY(peek(&reader->stored, distance, swapped, &item));
        uint32_t type = item.record.type;
        if (!item.is_whole || type < RECORD_FIRST_TOOL_TYPE || type == RECORD_FINISHED_ROUND ||
            type == RECORD_FINISHED_INIT || record_type_is_compressed(type))
            return NULL;
        size_t size = item.record.size + item.payload_size;
        AUTO_FREE uint8_t *copy = swapped ? xmemdup(item.record.bytes, size) : NULL;
        if (copy)
            swap_record(reader->recording, copy);
        describe(reader, copy ? copy : item.record.bytes, item.payload_size);
        distance += size;
        reader->described_until = reader->position + distance;
    }
}

static struct error *start_file_format(struct reader *reader)
{
    struct source *source = &reader->source;
    if (!source->files.count)
        TRY(source_spool(source, &reader->stored));
    struct mapped_file file = source->files.items[0];
    struct data_section data;
    TRY(read_file_header(reader->recording, file.bytes, file.size, source->name, reader->notifier, &data));
    stream_free(&reader->stored);
    reader->stored = stream_over(file.bytes + data.offset, data.size, data.offset);
    reader->completeness = data.completeness;
    reader->may_be_compressed = data.may_be_compressed;
    if (reader->recording->features->directory_version > 1)
        return error_hint(error_new("its directory has a newer layout than sear knows"), "Try a newer sear.");
    if (source->directory)
        return source_add_thread_files(source);
    /* In version 0, which `record --kcore` writes, this file has all the records. */
    if (reader->recording->features->directory_version)
        return error_hint(error_new("it is only the header of a recording that is a directory"),
                          "Name the directory with -i.");
    return NULL;
}

static void warn_if_incomplete(struct reader *reader)
{
    if (reader->completeness == RECORDING_WHOLE || reader->has_warned_of_end)
        return;
    notify_warning(reader->notifier, "%s %s: using every whole record that it has", reader->source.name,
                   reader->completeness == RECORDING_CUT_SHORT ? "is cut short" : "was never finished");
    reader->has_warned_of_end = true;
}

static struct error *start(struct reader *reader)
{
    const struct source *source = &reader->source;
    struct recording *recording = reader->recording;
    recording->features->modified = source->modified;
    if (source->files.count)
        reader->stored = stream_over(source->files.items[0].bytes, source->files.items[0].size, 0);
    else if (reader->stored.kind != STREAM_PIPE)
        reader->stored = stream_from_pipe(source->pipe_fd);
    TRY(stream_fill(&reader->stored, PREAMBLE_SIZE));
    TRY(read_preamble(recording, reader->stored.at, stream_size(&reader->stored)));
    if (recording->is_pipe_format) {
        stream_consume(&reader->stored, PREAMBLE_SIZE);
        TRY(take_numbered_features(reader));
    } else {
        TRY(start_file_format(reader));
    }
    reader->position = reader->stored.offset;
    TRY(read_leading_descriptions(reader));
    reader->may_be_compressed |= features_has(recording->features, FEATURE_COMPRESSED);
    if (!recording->events.count)
        return error_hint(error_new("it describes no events"), "The recorder failed at its start. Record it again.");
    warn_if_incomplete(reader);
    return NULL;
}

static struct error *name_the_input(const struct reader *reader, struct error *error)
{
    return error_wrap(error, "cannot read %s", reader->source.name);
}

struct error *reader_open(const struct reader_options *options, struct reader **out)
{
    CLEANUP(reader_closep) struct reader *reader = xcalloc(1, sizeof *reader);
    reader->notifier = options->notifier;
    reader->recording = recording_new();
    TRY(source_open(&reader->source, options));
    if (options->opened && !reader->source.files.count) {
        reader->stored = *options->opened;
        *options->opened = (struct stream){0};
    }
    TRY(name_the_input(reader, start(reader)));
    *out = TAKE(reader);
    return NULL;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    if (reader_is_diverted(reader))
        reader->stand_in.close(reader->stand_in.context);
    vec_foreach (block, &reader->put_back)
        block_release(block);
    vec_free(&reader->put_back);
    stream_free(&reader->stored);
    stream_free(&reader->unpacked);
    recording_free(reader->recording);
    source_close(&reader->source);
    free(reader);
}

struct recording *reader_recording(struct reader *reader)
{
    return reader->recording;
}

/* In one pass, since a record may describe the event of the next. */
static void swap_and_describe(struct reader *reader, struct block *block)
{
    for (size_t done = 0; done < block->size;) {
        if (reader->recording->is_swapped)
            swap_record(reader->recording, (uint8_t *)block->buffer + done);
        struct record record = record_at(block->bytes + done);
        if (record.type >= RECORD_FIRST_TOOL_TYPE && block->position + done >= reader->described_until)
            describe(reader, record.bytes, done + record.size == block->size ? block->payload_size : 0);
        done += record.size;
    }
}

static struct error *start_unpacking(struct reader *reader, const struct record *record)
{
    struct cursor in = record_body(record);
    in.swapped = reader->recording->is_swapped;
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&in) : cursor_left(&in);
    const uint8_t *bytes = cursor_bytes(&in, size);
    TRY(cursor_error(&in, "a compressed record"));
    if (size)
        stream_add_compressed(&reader->unpacked, bytes, size);
    return NULL;
}

static struct error *malformed_record(const struct reader *reader, const struct stream *stream)
{
    return error_hint(error_new("the record at offset %#" PRIx64 "%s has an impossible size", stream->offset,
                                stream == &reader->unpacked ? " of its compressed data" : ""),
                      "The recording is damaged. Copy or record it again.");
}

/* Leaves the block empty if the stream has no whole record. */
static struct error *take_block(struct reader *reader, struct stream *stream, struct block *block)
{
    bool swapped = reader->recording->is_swapped;
    struct item first;
    TRY(peek(stream, 0, swapped, &first));
    /* What a crash leaves at the end of a file need not be records. */
    if (first.record.size < HEADER_SIZE && (reader->completeness != RECORDING_UNFINISHED || stream != &reader->stored))
        return malformed_record(reader, stream);
    if (!first.is_whole)
        return NULL;

    struct run run = run_measure(stream->at, stream_size(stream), reader->position, swapped);
    if (run.compressed.bytes && stream == &reader->stored)
        TRY(start_unpacking(reader, &run.compressed));
    size_t size = run.size + run.payload_size;
    reader->unpacked_size += stream == &reader->unpacked ? size : 0;
    uint64_t stored_size = reader->position + size - reader->unpacked_size;
    TRY(growth_check_total(reader->unpacked_size, stored_size));
    TRY(growth_check_held(reader->held, stored_size));
    block->buffer = swapped || stream->kind != STREAM_MEMORY ? xmemdup(stream->at, size) : NULL;
    block->bytes = block->buffer ? block->buffer : stream->at;
    block->size = run.size;
    block->payload = run.payload_size ? block->bytes + run.size : NULL;
    block->payload_size = run.payload_size;
    if (block->buffer) {
        block->account = &reader->held;
        reader->held += size;
    }
    if (swapped || run.has_descriptions)
        swap_and_describe(reader, block);
    stream_consume(stream, size);
    reader->position += size;
    return NULL;
}

static void end_file(struct reader *reader)
{
    if ((stream_size(&reader->stored) || stream_size(&reader->unpacked)) && reader->completeness == RECORDING_WHOLE)
        reader->completeness = RECORDING_CUT_SHORT;
    stream_free(&reader->unpacked);
    if (reader->file_index + 1 < reader->source.files.count) {
        struct mapped_file next = reader->source.files.items[++reader->file_index];
        reader->stored = stream_over(next.bytes, next.size, 0);
        return;
    }
    reader->has_ended = true;
    warn_if_incomplete(reader);
}

void reader_put_back(struct reader *reader, block_list *blocks)
{
    while (blocks->count)
        vec_push(&reader->put_back, blocks->items[--blocks->count]);
}

void reader_divert(struct reader *reader, struct block_source source)
{
    reader->stand_in = source;
}

bool reader_is_diverted(const struct reader *reader)
{
    return reader->stand_in.next;
}

struct error *reader_next(struct reader *reader, struct block *block)
{
    if (reader_is_diverted(reader))
        return reader->stand_in.next(reader->stand_in.context, block);
    if (reader->put_back.count) {
        *block = reader->put_back.items[--reader->put_back.count];
        return NULL;
    }
    *block = (struct block){.position = reader->position};
    while (!block->size && !reader->has_ended) {
        /* The stored window holds the input of the other, and so moves only once that has run dry. */
        TRY(name_the_input(reader, take_block(reader, &reader->unpacked, block)));
        if (!block->size)
            TRY(name_the_input(reader, take_block(reader, &reader->stored, block)));
        if (!block->size)
            end_file(reader);
    }
    return NULL;
}

bool reader_is_ready(const struct reader *reader)
{
    return reader->stored.kind != STREAM_PIPE || stream_size(&reader->stored) || stream_size(&reader->unpacked) ||
           poll(&(struct pollfd){.fd = reader->stored.fd, .events = POLLIN}, 1, 0) > 0;
}

bool reader_is_mapped(const struct reader *reader)
{
    return reader->source.files.count && !reader->recording->is_swapped && !reader->may_be_compressed &&
           !reader_is_diverted(reader);
}

struct block reader_rest(const struct reader *reader)
{
    if (!reader_is_mapped(reader) || reader->unpacked.kind == STREAM_ZSTD || reader->has_ended ||
        reader->put_back.count)
        return (struct block){0};
    return (struct block){
        .bytes = reader->stored.at, .size = stream_size(&reader->stored), .position = reader->position};
}

void reader_skip(struct reader *reader, size_t size)
{
    stream_consume(&reader->stored, size);
    reader->position += size;
}

void block_evict(const struct block *block)
{
    if (block->buffer || !block->size)
        return;
    /* The last page is shared with the next block, and goes with that. */
    size_t page_size = (size_t)getpagesize();
    size_t before = (uintptr_t)block->bytes % page_size;
    size_t size = before + block->size + block->payload_size;
    madvise((void *)(block->bytes - before), size - size % page_size, MADV_DONTNEED);
}

void block_release(struct block *block)
{
    block_evict(block);
    if (block->account)
        *block->account -= block->size + block->payload_size;
    free(block->buffer);
    *block = (struct block){0};
}

void reader_progress(const struct reader *reader, uint64_t *done, uint64_t *total)
{
    *done = reader->stored.offset;
    *total = 0;
    for (size_t i = 0; i < reader->source.files.count; i++) {
        *total += reader->source.files.items[i].size;
        if (i < reader->file_index)
            *done += reader->source.files.items[i].size;
    }
}
