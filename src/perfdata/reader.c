#include "perfdata/reader.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfdata/describe.h"
#include "perfdata/features.h"
#include "perfdata/format.h"
#include "perfdata/read_ahead.h"
#include "perfdata/run.h"

struct reader {
    struct source source;
    const struct notifier *notifier;
    struct recording *recording;
    struct cutter cutter;
    struct read_ahead *ahead; /* NULL, or what has the cutter */
    uint64_t consumed;        /* of the input, by the blocks that were given */
    uint64_t described_until; /* the position before which reader_open has read the descriptions */
    bool may_be_compressed;
    bool has_warned_of_description, has_warned_of_end;
    block_list put_back; /* the next one last */
    struct block_source stand_in;
};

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
        struct stored_item item;
        TRY(cutter_peek(&reader->cutter.stored, 0, swapped, &item));
        uint32_t feature = item.record.type - RECORD_ID_INDEX + FEATURE_HOSTNAME;
        if (!item.is_whole || feature < FEATURE_HOSTNAME || feature > FEATURE_NUMA_TOPOLOGY)
            return NULL;
        struct cursor body = record_body(&item.record), name = body;
        name.swapped = swapped;
        uint32_t name_size = cursor_u32(&name);
        if (is_first && (feature != FEATURE_HOSTNAME || !name_size || name_size != cursor_left(&name)))
            return NULL;
        warn_of_description(reader, read_streamed_feature(reader->recording, feature, body.at, cursor_left(&body)));
        stream_consume(&reader->cutter.stored, item.record.size);
    }
}

static struct error *read_leading_descriptions(struct reader *reader)
{
    bool swapped = reader->recording->is_swapped;
    for (size_t distance = 0;;) {
        struct stored_item item;
        TRY(cutter_peek(&reader->cutter.stored, distance, swapped, &item));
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
        reader->described_until = reader->cutter.position + distance;
    }
}

static struct error *start_file_format(struct reader *reader)
{
    struct source *source = &reader->source;
    if (!source->files.count)
        TRY(source_spool(source, &reader->cutter.stored));
    struct source_file file = source->files.items[0];
    struct data_section data;
    TRY(read_file_header(reader->recording, file.bytes, file.size, source->name, reader->notifier, &data));
    stream_free(&reader->cutter.stored);
    reader->cutter.stored = stream_over(file.bytes + data.offset, data.size, data.offset);
    reader->cutter.completeness = data.completeness;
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
    if (reader->cutter.completeness == RECORDING_WHOLE || reader->has_warned_of_end)
        return;
    notify_warning(reader->notifier, "%s %s: using every whole record that it has", reader->source.name,
                   reader->cutter.completeness == RECORDING_CUT_SHORT ? "is cut short" : "was never finished");
    reader->has_warned_of_end = true;
}

static struct error *start(struct reader *reader)
{
    const struct source *source = &reader->source;
    struct recording *recording = reader->recording;
    recording->features->modified = source->modified;
    if (source->files.count)
        reader->cutter.stored = stream_over(source->files.items[0].bytes, source->files.items[0].size, 0);
    else if (reader->cutter.stored.kind != STREAM_PIPE)
        reader->cutter.stored = stream_from_pipe(source->pipe_fd);
    TRY(stream_fill(&reader->cutter.stored, PREAMBLE_SIZE));
    TRY(read_preamble(recording, reader->cutter.stored.at, stream_size(&reader->cutter.stored)));
    reader->cutter.is_swapped = recording->is_swapped;
    if (recording->is_pipe_format) {
        stream_consume(&reader->cutter.stored, PREAMBLE_SIZE);
        TRY(take_numbered_features(reader));
    } else {
        TRY(start_file_format(reader));
    }
    reader->consumed = reader->cutter.position = reader->cutter.stored.offset;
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
    reader->cutter.source = &reader->source;
    TRY(source_open(&reader->source, options));
    if (options->opened && !reader->source.files.count) {
        reader->cutter.stored = *options->opened;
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
    read_ahead_stop(reader->ahead);
    cutter_free(&reader->cutter);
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

void reader_read_ahead(struct reader *reader)
{
    if (!reader_is_mapped(reader) && !reader_is_diverted(reader))
        reader->ahead = read_ahead_start(&reader->cutter);
}

struct error *reader_next(struct reader *reader, struct block *block)
{
    if (reader_is_diverted(reader))
        return reader->stand_in.next(reader->stand_in.context, block);
    if (reader->put_back.count) {
        *block = reader->put_back.items[--reader->put_back.count];
        return NULL;
    }
    struct cut cut;
    *block = (struct block){0};
    TRY(name_the_input(reader,
                       reader->ahead ? read_ahead_next(reader->ahead, &cut) : cutter_next(&reader->cutter, &cut)));
    *block = cut.block;
    reader->consumed = cut.consumed;
    if (!block->size)
        warn_if_incomplete(reader);
    if (reader->recording->is_swapped || cut.has_descriptions)
        swap_and_describe(reader, block);
    return NULL;
}

bool reader_is_ready(const struct reader *reader)
{
    return reader->cutter.stored.kind != STREAM_PIPE || stream_size(&reader->cutter.stored) ||
           stream_size(&reader->cutter.unpacked) ||
           poll(&(struct pollfd){.fd = reader->cutter.stored.fd, .events = POLLIN}, 1, 0) > 0;
}

bool reader_is_mapped(const struct reader *reader)
{
    return reader->source.files.count && !reader->recording->is_swapped && !reader->may_be_compressed &&
           !reader_is_diverted(reader);
}

struct block reader_rest(const struct reader *reader)
{
    if (!reader_is_mapped(reader) || reader->cutter.unpacked.kind == STREAM_ZSTD || reader->cutter.has_ended ||
        reader->put_back.count)
        return (struct block){0};
    return (struct block){.bytes = reader->cutter.stored.at,
                          .size = stream_size(&reader->cutter.stored),
                          .position = reader->cutter.position};
}

void reader_skip(struct reader *reader, size_t size)
{
    stream_consume(&reader->cutter.stored, size);
    reader->cutter.position += size;
    reader->consumed += size;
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
    *done = reader->consumed;
    *total = 0;
    vec_foreach (file, &reader->source.files)
        *total += file->size;
}
