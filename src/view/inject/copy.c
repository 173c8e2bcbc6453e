#include "view/inject/copy.h"

#include "base/intern.h"
#include "perfdata/encode.h"
#include "perfdata/encode_sample.h"
#include "perfdata/features.h"
#include "profile/index.h"

struct copy {
    const struct recording *input;
    struct writer *writer;
    const struct additions *additions;
    struct output records;

    struct recording header; /* the input's, but for its own lists of events and build ids */
    struct arena events;
    size_t attrs_to_skip;            /* ATTR records that the output's header stands for */
    bool is_announced[FEATURE_BITS]; /* likewise */
};

static void copy_free(struct copy *copy)
{
    output_free(&copy->records);
    vec_free(&copy->header.events);
    vec_free(&copy->header.build_ids);
    arena_free(&copy->events);
}

static void add_build_id(struct recording *header, struct intern_table *seen, const struct build_id_entry *entry)
{
    char text[BUILD_ID_TEXT_SIZE];
    AUTO_FREE char *key = xasprintf("%s %d %s", build_id_format(&entry->id, text), entry->pid, entry->path);
    if (intern_is_new(seen, key, strlen(key)))
        vec_push(&header->build_ids, *entry);
}

static void list_build_ids(struct copy *copy)
{
    const struct additions *additions = copy->additions;
    CLEANUP(intern_free) struct intern_table seen = {0};
    vec_foreach (entry, &copy->input->build_ids)
        if (!additions->identities || !identities_override(additions->identities, entry->path))
            add_build_id(&copy->header, &seen, entry);
    if (additions->identities) {
        vec_foreach (entry, identities_entries(additions->identities))
            add_build_id(&copy->header, &seen, entry);
    }
    if (additions->jitted) {
        vec_foreach (entry, jitted_entries(additions->jitted))
            add_build_id(&copy->header, &seen, entry);
    }
}

/* A stream may describe itself as it goes, so this is done at both ends. */
static void derive_header(struct copy *copy)
{
    struct recording *header = &copy->header;
    vec_free(&header->events);
    vec_free(&header->build_ids);
    *header = *copy->input;
    memset(&header->events, 0, sizeof header->events);
    memset(&header->build_ids, 0, sizeof header->build_ids);
    vec_foreach (original, &copy->input->events) {
        struct event *event = arena_copy(&copy->events, *original, sizeof **original);
        if (copy->additions->chains && copies_stack(event))
            attr_drop_user_stack(&event->attr, 0);
        vec_push(&header->events, event);
    }
    list_build_ids(copy);
}

static struct error *start(struct copy *copy)
{
    derive_header(copy);
    TRY(writer_start(copy->writer, &copy->header));
    copy->attrs_to_skip = copy->header.events.count;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        copy->is_announced[feature] = features_has(copy->input->features, feature);
    if (writer_is_pipe_format(copy->writer)) {
        if (!copy->input->is_pipe_format) {
            vec_foreach (event, &copy->header.events)
                encode_event_name(&copy->records, *event);
        }
        vec_foreach (entry, &copy->header.build_ids)
            encode_build_id(&copy->records, entry);
    }
    return NULL;
}

static bool is_replaced_build_id(const struct copy *copy, const struct record *record)
{
    struct cursor in = record_body(record);
    cursor_bytes(&in, sizeof(int32_t) + align_up(BUILD_ID_MAX, sizeof(uint64_t)));
    return copy->additions->identities && identities_override(copy->additions->identities, cursor_string(&in));
}

/* What describes a recording goes into the output's header, unless that is a pipe's and has already left. */
static bool keeps_tool_record(struct copy *copy, const struct record *record)
{
    bool is_pipe = writer_is_pipe_format(copy->writer);
    struct cursor in = record_body(record);
    uint64_t subject = cursor_u64(&in);
    switch (record->type) {
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return false;
    case RECORD_ATTR:
        if (!copy->attrs_to_skip)
            return is_pipe && copy->input->is_pipe_format;
        copy->attrs_to_skip--;
        return false;
    case RECORD_FEATURE:
        return is_pipe && !copy->input->is_swapped && subject < FEATURE_KNOWN_LIMIT && cursor_left(&in) &&
               subject != FEATURE_COMPRESSED && !copy->is_announced[subject];
    case RECORD_TRACING_DATA:
        return is_pipe && !copy->is_announced[FEATURE_TRACING_DATA];
    case RECORD_BUILD_ID:
        return !is_replaced_build_id(copy, record);
    default:
        return true;
    }
}

static struct error *drain(struct copy *copy)
{
    size_t size = copy->records.size;
    copy->records.size = 0;
    return writer_add(copy->writer, copy->records.data, size);
}

static struct error *copy_tool_record(struct copy *copy, const struct record *record, const struct block *block)
{
    if (!keeps_tool_record(copy, record))
        return NULL;
    if (block->payload && record->bytes + record->size == block->payload) {
        TRY(drain(copy));
        return writer_add_with_payload(copy->writer, record->bytes, block->payload, block->payload_size);
    }
    output_bytes(&copy->records, record->bytes, record->size);
    return NULL;
}

static struct error *copy_mapping(struct copy *copy, const struct event *event, const struct record *record)
{
    const struct additions *additions = copy->additions;
    struct mmap_record mmap;
    TRY(decode_mmap(record, &mmap));
    if (additions->jitted && jitted_replaces(additions->jitted, &mmap))
        return NULL;
    if (!additions->identities || !identities_rewrite(additions->identities, event, record, &mmap, &copy->records))
        output_bytes(&copy->records, record->bytes, record->size);
    return NULL;
}

static struct error *copy_kernel_record(struct copy *copy, const struct record *record, uint64_t position)
{
    const struct additions *additions = copy->additions;
    const struct event *event = record_event(copy->input, record);
    if (event && additions->jitted)
        jitted_catch_up(additions->jitted, record_time(event, record), &copy->records);
    if (event && additions->chains && record->type == PERF_RECORD_SAMPLE)
        return chains_rewrite(additions->chains, event, record, position, &copy->records);
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (event && is_mapping && (additions->jitted || additions->identities))
        return copy_mapping(copy, event, record);
    output_bytes(&copy->records, record->bytes, record->size);
    return NULL;
}

static struct error *copy_block(struct copy *copy, const struct block *block)
{
    struct record record;
    for (size_t offset = 0; offset < block->size; offset += record.size) {
        record = record_at(block->bytes + offset);
        uint64_t position = block->position + offset;
        if (record.type >= RECORD_FIRST_TOOL_TYPE)
            TRY(copy_tool_record(copy, &record, block));
        else
            TRY(error_at_record(copy_kernel_record(copy, &record, position), position));
    }
    TRY(drain(copy));
    return writer_is_pipe_format(copy->writer) ? writer_flush(copy->writer) : NULL;
}

static void warn_of_lost_features(const struct copy *copy, const struct notifier *notifier)
{
    bool is_swapped = copy->input->is_swapped, is_pipe = writer_is_pipe_format(copy->writer);
    const struct features *features = copy->input->features;
    vec_foreach (feature, &features->order) {
        bool is_known = feature_name(*feature) != NULL;
        bool is_opaque = !is_known || *feature == FEATURE_BPF_PROGRAMS || *feature == FEATURE_BPF_BTF;
        bool fits_pipe =
            is_known && (*feature < FEATURE_HOSTNAME || features->sections[*feature].size < UINT16_MAX - 23);
        if ((is_swapped && is_opaque) || (is_pipe && !fits_pipe))
            notify_warning(notifier, "header section %u (%s) is left out: %s", *feature,
                           is_known ? feature_name(*feature) : "of another tool",
                           is_swapped && is_opaque ? "its byte order cannot be changed" : "a pipe cannot hold it");
    }
}

struct error *copy_recording(struct reader *reader, struct writer *writer, const struct additions *additions,
                             const struct notifier *notifier)
{
    CLEANUP(copy_free) struct copy copy = {.input = reader_recording(reader), .writer = writer, .additions = additions};
    TRY(start(&copy));
    if (additions->chains)
        chains_announce(additions->chains, copy.header.events.items[0], &copy.records);
    for (;;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        if (!block.size)
            break;
        TRY(copy_block(&copy, &block));
        uint64_t done, total;
        reader_progress(reader, &done, &total);
        notify_progress(notifier, "writing", done, total);
    }
    if (additions->jitted)
        jitted_catch_up(additions->jitted, UINT64_MAX - 1, &copy.records);
    TRY(drain(&copy));
    derive_header(&copy);
    warn_of_lost_features(&copy, notifier);
    return writer_finish(writer);
}
