#include "perfdata/writer.h"

#include <errno.h>

#include "perfdata/encode.h"
#include "perfdata/format.h"
#include "perfdata/writer_compress.h"
#include "perfdata/writer_destination.h"
#include "perfdata/writer_features.h"

enum {
    BUFFER_SIZE = 256 * 1024,

    COMPRESSION_ZSTD = 1,

    /* perf takes a whole attribute of its own size from a pipe, and would read the ids as a shorter one's fields. */
    SMALLEST_PIPE_ATTR = 128,
};

struct file_header {
    uint64_t magic, size, attr_entry_size;
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
};

struct writer {
    struct destination destination;
    const struct recording *recording;
    struct file_header header;
    struct output pending; /* whole records */
    struct output packed;  /* their compressed form */
    ZSTD_CCtx *compressor;
    int compression_level;
    bool drop_old, is_copy;
    struct file_section early_formats; /* of tracepoints, before the data; empty if there are none */
    VEC(struct auxtrace_place) auxtrace_index;
    int failure; /* the errno of the first failed write */
    struct writer_totals totals;
};

struct error *writer_open(const struct writer_options *options, struct writer **out)
{
    CLEANUP(writer_closep) struct writer *writer = xcalloc(1, sizeof *writer);
    writer->compression_level = options->compression_level;
    writer->drop_old = options->drop_old;
    writer->is_copy = options->is_copy;
    TRY(destination_open(&writer->destination, options->path));
    writer->destination.is_called_off = options->is_called_off;
    writer->destination.context = options->context;
    if (options->compression_level) {
        writer->compressor = ZSTD_createCCtx();
        if (!writer->compressor || ZSTD_isError(ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
                                                                       options->compression_level)))
            return error_new("cannot compress at level %d", options->compression_level);
    }
    *out = TAKE(writer);
    return NULL;
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    destination_close(&writer->destination);
    ZSTD_freeCCtx(writer->compressor);
    output_free(&writer->pending);
    output_free(&writer->packed);
    vec_free(&writer->auxtrace_index);
    free(writer);
}

static struct error *failure_of(const struct writer *writer)
{
    return writer->failure ? destination_error(&writer->destination, writer->failure) : NULL;
}

/* How much of the bytes may stay in a file that took only a part. */
enum divisibility {
    ALL_OR_NOTHING,
    WHOLE_RECORDS
};

/* Leaves room for the table of early formats. */
static size_t records_that_arrived(const struct writer *writer, const char *records, size_t size)
{
    off_t end = lseek(writer->destination.fd, 0, SEEK_CUR);
    size_t whole = 0;
    while (whole < size && (off_t)(writer->totals.file_bytes + whole + record_at(records + whole).size +
                                   sizeof writer->early_formats) <= end)
        whole += record_at(records + whole).size;
    return whole;
}

static struct error *append(struct writer *writer, const void *bytes, size_t size, enum divisibility divisibility)
{
    TRY(failure_of(writer));
    writer->failure = destination_write(&writer->destination, bytes, size);
    if (!writer->failure)
        writer->totals.file_bytes += size;
    else if (!writer->destination.is_pipe) {
        size_t kept = divisibility == WHOLE_RECORDS ? records_that_arrived(writer, bytes, size) : 0;
        writer->totals.file_bytes += kept;
        writer->header.data.size += kept;
        /* If this fails too, the header still says where the whole records end. */
        UNUSED int result = ftruncate(writer->destination.fd, (off_t)writer->totals.file_bytes);
    }
    return failure_of(writer);
}

static struct error *update_header(struct writer *writer)
{
    if (!writer->destination.is_pipe && pwrite(writer->destination.fd, &writer->header, sizeof writer->header, 0) < 0)
        writer->failure = errno;
    return failure_of(writer);
}

/* Nobody can print tracepoints without their formats, and perf looks for those only in the table of features that
 * follows the data. So an unfinished file has a table of that one entry, except while it is being written over. */
static struct error *offer_early_formats(struct writer *writer, bool is_offered)
{
    const struct file_section *table = &writer->early_formats;
    if (!table->size)
        return NULL;
    is_offered = is_offered && pwrite(writer->destination.fd, table, sizeof *table, (off_t)writer->totals.file_bytes) ==
                                   sizeof *table;
    writer->header.features[0] = (uint64_t)is_offered << FEATURE_TRACING_DATA;
    return update_header(writer);
}

/* The bytes take the place of that table, which is put back if they do not fit. */
static struct error *append_after_data(struct writer *writer, const void *bytes, size_t size,
                                       enum divisibility divisibility)
{
    TRY(offer_early_formats(writer, false));
    struct error *error = append(writer, bytes, size, divisibility);
    if (error) {
        error_free(update_header(writer));
        error_free(offer_early_formats(writer, true));
    }
    return error;
}

/* Empties the buffer into the data section. `plain_size` is its size before compression. */
static struct error *store(struct writer *writer, struct output *buffer, size_t plain_size,
                           enum divisibility divisibility)
{
    size_t size = buffer->size;
    buffer->size = 0;
    TRY(append_after_data(writer, buffer->data, size, divisibility));
    writer->totals.record_bytes += plain_size;
    writer->totals.stored_bytes += size;
    writer->header.data.size += size;
    TRY(update_header(writer));
    return offer_early_formats(writer, true);
}

struct error *writer_flush(struct writer *writer)
{
    size_t size = writer->pending.size;
    if (!size)
        return failure_of(writer);
    if (!writer->compressor)
        return store(writer, &writer->pending, size, WHOLE_RECORDS);
    writer->pending.size = 0;
    struct error *error = compress_records(writer->compressor, writer->pending.data, size, &writer->packed);
    if (!error)
        return store(writer, &writer->packed, size, WHOLE_RECORDS);
    writer->failure = EIO;
    return error;
}

struct error *writer_add(struct writer *writer, const void *records, size_t size)
{
    TRY(failure_of(writer));
    output_bytes(&writer->pending, records, size);
    return writer->pending.size >= BUFFER_SIZE ? writer_flush(writer) : NULL;
}

struct error *writer_add_with_payload(struct writer *writer, const void *record, const void *payload,
                                      size_t payload_size)
{
    TRY(writer_flush(writer));
    struct record head = record_at(record);
    if (head.type == RECORD_AUXTRACE && !writer->destination.is_pipe)
        vec_push(&writer->auxtrace_index, (struct auxtrace_place){writer->totals.file_bytes, head.size});
    output_bytes(&writer->pending, record, head.size);
    output_bytes(&writer->pending, payload, payload_size);
    return store(writer, &writer->pending, writer->pending.size, ALL_OR_NOTHING);
}

static bool put_auxtrace_index(const struct writer *writer, struct output *out)
{
    const struct features *features = writer->recording->features;
    if (!writer->auxtrace_index.count && !(features && features_has(features, FEATURE_AUXTRACE)))
        return false;
    encode_u64(out, writer->auxtrace_index.count);
    output_bytes(out, writer->auxtrace_index.items, writer->auxtrace_index.count * sizeof(struct auxtrace_place));
    return true;
}

static bool put_feature(const struct writer *writer, struct output *out, unsigned feature)
{
    if (feature == FEATURE_AUXTRACE)
        return put_auxtrace_index(writer, out);
    if (feature != FEATURE_COMPRESSED || !writer->compressor)
        return encode_feature(out, writer->recording, feature);
    const struct writer_totals *totals = &writer->totals;
    uint64_t ratio = (totals->record_bytes + totals->stored_bytes / 2) / max_u64(totals->stored_bytes, 1);
    encode_u32(out, 0);
    encode_u32(out, COMPRESSION_ZSTD);
    encode_u32(out, (uint32_t)writer->compression_level);
    encode_u32(out, (uint32_t)ratio);
    encode_u32(out, COMPRESSION_READER_ROOM);
    return true;
}

/* A feature that is absent, or too large for a record, is left out. */
static void put_feature_record(const struct writer *writer, struct output *out, unsigned feature)
{
    size_t start = encode_begin(out, RECORD_FEATURE, 0);
    encode_u64(out, feature);
    bool is_end_mark = feature == FEATURE_KNOWN_LIMIT;
    if (!is_end_mark && (!put_feature(writer, out, feature) || out->size - start > LARGEST_ALIGNED_RECORD))
        out->size = start;
    else if (feature == FEATURE_CPU_TOPOLOGY)
        encode_set_size(out, start); /* perf would take padding for the start of a newer part */
    else
        encode_end(out, start);
}

static void put_ids(struct output *out, const struct event *event)
{
    output_bytes(out, event->ids.items, event->ids.count * sizeof(uint64_t));
}

static void put_tracing_data(const struct writer *writer, struct output *out)
{
    CLEANUP(output_free) struct output data = {0};
    if (!put_feature(writer, &data, FEATURE_TRACING_DATA))
        return;
    size_t padded = align_up(data.size, sizeof(uint64_t));
    size_t start = encode_begin(out, RECORD_TRACING_DATA, 0);
    encode_u32(out, (uint32_t)padded);
    encode_end(out, start);
    output_bytes(out, data.data, data.size);
    output_repeat(out, 0, (long)(padded - data.size));
}

static struct error *put_pipe_header(const struct writer *writer, struct output *out)
{
    encode_u64(out, FILE_MAGIC);
    encode_u64(out, PREAMBLE_SIZE);
    uint32_t attr_size = (uint32_t)max_u64(smallest_attr_size(writer->recording), SMALLEST_PIPE_ATTR);
    vec_foreach (event, &writer->recording->events) {
        size_t start = encode_begin(out, RECORD_ATTR, 0);
        encode_attr(out, *event, attr_size);
        put_ids(out, *event);
        if (out->size - start > LARGEST_ALIGNED_RECORD)
            return error_hint(
                error_new("'%s' is open %zu times, too often for the pipe format", (*event)->name, (*event)->ids.count),
                "Write to a file with -o FILE.");
        encode_end(out, start);
    }
    for (unsigned feature = FEATURE_HOSTNAME; feature <= FEATURE_KNOWN_LIMIT; feature++)
        put_feature_record(writer, out, feature);
    put_tracing_data(writer, out);
    return NULL;
}

/* The bytes are to follow all that the file holds. */
static void put_event_table(struct writer *writer, struct output *out)
{
    struct file_header *header = &writer->header;
    uint32_t attr_size = smallest_attr_size(writer->recording);
    uint64_t origin = writer->totals.file_bytes;
    struct file_section ids = {origin + out->size, 0};
    vec_foreach (event, &writer->recording->events)
        put_ids(out, *event);

    header->attr_entry_size = attr_size + sizeof(struct file_section);
    header->attrs =
        (struct file_section){origin + out->size, header->attr_entry_size * writer->recording->events.count};
    vec_foreach (event, &writer->recording->events) {
        ids = (struct file_section){ids.offset + ids.size, (*event)->ids.count * sizeof(uint64_t)};
        encode_attr(out, *event, attr_size);
        output_bytes(out, &ids, sizeof ids);
    }
}

static void put_file_header(struct writer *writer, struct output *out)
{
    writer->header = (struct file_header){FILE_MAGIC, sizeof writer->header};
    output_bytes(out, &writer->header, sizeof writer->header);
    put_event_table(writer, out);
    size_t start = out->size;
    if (!writer->is_copy && put_feature(writer, out, FEATURE_TRACING_DATA)) {
        writer->early_formats = (struct file_section){start, out->size - start};
        output_repeat(out, 0, (long)(align_up(out->size, sizeof(uint64_t)) - out->size));
    }
    writer->header.data.offset = out->size;
}

struct error *writer_start(struct writer *writer, const struct recording *recording)
{
    writer->recording = recording;
    CLEANUP(output_free) struct output header = {0};
    if (writer->destination.is_pipe)
        TRY(put_pipe_header(writer, &header));
    else
        put_file_header(writer, &header);
    TRY(append(writer, header.data, header.size, ALL_OR_NOTHING));
    TRY(update_header(writer));
    if (writer->is_copy)
        return NULL;

    /* What a reader needs if the features are never written. */
    vec_foreach (event, &recording->events)
        encode_event_name(&writer->pending, *event);
    if (!writer->destination.is_pipe)
        put_feature_record(writer, &writer->pending, FEATURE_COMPRESSED);
    TRY(writer_flush(writer));
    return destination_publish(&writer->destination, !writer->drop_old);
}

static struct error *write_feature_sections(struct writer *writer)
{
    CLEANUP(output_free) struct output bodies = {0};
    AUTO_VEC VEC(struct file_section) sections = {0};
    uint64_t features[ARRAY_SIZE(writer->header.features)] = {0};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        size_t start = bodies.size;
        if (put_feature(writer, &bodies, feature)) {
            vec_push(&sections, (struct file_section){start, bodies.size - start});
            features[feature / 64] |= UINT64_C(1) << (feature % 64);
        }
    }
    size_t table_size = sections.count * sizeof(struct file_section);
    vec_foreach (section, &sections)
        section->offset += writer->totals.file_bytes + table_size;

    CLEANUP(output_free) struct output tail = {0};
    output_bytes(&tail, sections.items, table_size);
    output_bytes(&tail, bodies.data, bodies.size);
    if (writer->header.attrs.size != writer->header.attr_entry_size * writer->recording->events.count)
        put_event_table(writer, &tail);
    TRY(append_after_data(writer, tail.data, tail.size, ALL_OR_NOTHING));
    memcpy(writer->header.features, features, sizeof features);
    return update_header(writer);
}

struct error *writer_finish(struct writer *writer)
{
    bool is_pipe = writer->destination.is_pipe;
    if (is_pipe && !writer->is_copy) {
        vec_foreach (entry, &writer->recording->build_ids)
            encode_build_id(&writer->pending, entry);
    }
    /* perf takes a file with no records for one that was never finished. */
    if (!is_pipe && !writer->header.data.size && !writer->pending.size)
        encode_finished_round(&writer->pending);
    TRY(writer_flush(writer));
    if (!is_pipe)
        TRY(write_feature_sections(writer));
    return writer->is_copy ? destination_publish(&writer->destination, !writer->drop_old)
                           : destination_check_kept(&writer->destination);
}

bool writer_is_at(const struct writer *writer, const char *path)
{
    struct stat written, named;
    return fstat(writer->destination.fd, &written) == 0 && stat(path, &named) == 0 &&
           is_same_regular_file(&written, &named);
}

bool writer_is_pipe_format(const struct writer *writer)
{
    return writer->destination.is_pipe;
}

struct writer_totals writer_totals(const struct writer *writer)
{
    return writer->totals;
}
