#include "trace/contents.h"

#include "base/hash.h"
#include "perfdata/run.h"

/* Whether any event is of a PMU with no fixed number, as tracing hardware is. */
static bool may_hold_trace(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->attr.type >= PERF_TYPE_MAX)
            return true;
    return false;
}

static void take_info(struct trace_contents *contents, const struct record *record)
{
    struct cursor in = record_body(record);
    contents->kind = cursor_u32(&in);
    cursor_u32(&in);
    contents->has_trace = !in.failed;
    while (cursor_left(&in) >= sizeof(uint64_t))
        vec_push(&contents->info, cursor_u64(&in));
}

/* Returns whether the block has more than what a recorder writes before it starts. */
static bool look_for_info(struct trace_contents *contents, const struct block *block)
{
    bool has_begun = false;
    struct record record;
    for (size_t offset = 0; offset < block->size && !contents->has_trace; offset += record.size) {
        record = record_at(block->bytes + offset);
        if (record.type == RECORD_AUXTRACE_INFO)
            take_info(contents, &record);
        has_begun |= record.type == PERF_RECORD_SAMPLE || record.type == RECORD_FINISHED_ROUND ||
                     record.type == RECORD_FINISHED_INIT;
    }
    return has_begun;
}

struct error *trace_contents_peek(struct trace_contents *contents, struct reader *reader)
{
    for (bool goes_on = may_hold_trace(reader_recording(reader)); goes_on && !contents->has_trace;) {
        struct block block;
        TRY(reader_next(reader, &block));
        if (!block.size)
            break;
        vec_push(&contents->blocks, block);
        goes_on = !look_for_info(contents, &block);
    }
    return NULL;
}

bool record_tells_of_cut(const struct record *record, uint64_t *offset)
{
    if (record->type != PERF_RECORD_AUX)
        return false;
    struct cursor in = record_body(record);
    *offset = cursor_u64(&in);
    *offset += cursor_u64(&in);
    return cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED;
}

struct sample_fields record_origin(const struct recording *recording, const struct record *record)
{
    struct sample_fields fields = {.pid = -1, .tid = -1, .cpu = -1};
    const struct event *event = record_event(recording, record);
    if (event)
        error_free(sample_decode_trailer(event, record, &fields));
    return fields;
}

static void add_piece(struct trace_contents *contents, struct map *places, const struct record *record,
                      const struct block *block)
{
    struct cursor in = record_body(record);
    struct trace_piece piece = {block->payload, block->payload_size};
    cursor_u64(&in); /* size */
    piece.offset = cursor_u64(&in);
    piece.reference = cursor_u64(&in);
    struct trace_buffer buffer = {.number = cursor_u32(&in)};
    buffer.tid = (int32_t)cursor_u32(&in);
    buffer.cpu = (int32_t)cursor_u32(&in);
    if (in.failed || !piece.size || record->bytes + record->size != block->bytes + block->size)
        return;
    if (!map_get(places, buffer.number).number) {
        vec_push(&contents->buffers, (struct stored_buffer){buffer});
        map_set_number(places, buffer.number, contents->buffers.count);
    }
    struct stored_buffer *stored = &contents->buffers.items[map_get(places, buffer.number).number - 1];
    vec_push(&stored->pieces, piece);
}

/* The reader has learnt all that the others tell, or they say nothing once the records are sorted. */
static bool is_passed_on(uint32_t type)
{
    return type != RECORD_AUXTRACE_INFO && type != RECORD_TRACING_DATA && type != RECORD_FINISHED_ROUND &&
           !record_type_is_compressed(type);
}

uint64_t record_order_time(const struct recording *recording, const struct record *record)
{
    bool has_time = recording->has_time_order && record->type < RECORD_FIRST_TOOL_TYPE;
    const struct event *event = has_time ? record_event(recording, record) : NULL;
    uint64_t time = event ? record_time(event, record) : 0;
    return time == UINT64_MAX ? 0 : time;
}

static void list_records(struct trace_contents *contents, const struct recording *recording)
{
    CLEANUP(map_free) struct map places = {0};
    vec_foreach (block, &contents->blocks) {
        struct record record;
        for (size_t offset = 0; offset < block->size; offset += record.size) {
            record = record_at(block->bytes + offset);
            struct ordinary_record timed = {record_order_time(recording, &record), contents->records.count,
                                            record.bytes};
            if (record.type == RECORD_AUXTRACE)
                add_piece(contents, &places, &record, block);
            else if (is_passed_on(record.type))
                vec_push(&contents->records, timed);
        }
    }
}

static uint64_t cut_key(int32_t cpu, int32_t tid, uint64_t offset)
{
    return hash_pair(offset, cpu >= 0 ? (uint64_t)cpu : ~(uint64_t)(uint32_t)tid);
}

/* A piece is padded to eight bytes, and the offset in an AUX record is not. */
static bool ends_at_cut(const struct map *cuts, const struct trace_buffer *buffer, const struct trace_piece *piece)
{
    for (uint64_t padding = 0; padding < sizeof(uint64_t); padding++)
        if (map_get(cuts, cut_key(buffer->cpu, buffer->tid, piece->offset + piece->size - padding)).number)
            return true;
    return false;
}

static void finish_buffers(struct trace_contents *contents, const struct recording *recording)
{
    CLEANUP(map_free) struct map cuts = {0};
    vec_foreach (timed, &contents->records) {
        struct record record = record_at(timed->bytes);
        uint64_t offset;
        if (record_tells_of_cut(&record, &offset)) {
            struct sample_fields origin = record_origin(recording, &record);
            map_set_number(&cuts, cut_key(origin.cpu, origin.tid, offset), true);
            map_set_number(&cuts, cut_key(-1, origin.tid, offset), true);
        }
    }
    vec_foreach (stored, &contents->buffers) {
        struct trace_piece *pieces = stored->pieces.items;
        for (size_t i = 1; i < stored->pieces.count; i++)
            pieces[i].follows_loss = ends_at_cut(&cuts, &stored->buffer, &pieces[i - 1]);
        stored->buffer.pieces = pieces;
        stored->buffer.piece_count = stored->pieces.count;
    }
}

static int compare_records(const void *left, const void *right)
{
    const struct ordinary_record *a = left, *b = right;
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->number, b->number);
}

static int compare_buffers(const void *left, const void *right)
{
    const struct stored_buffer *a = left, *b = right;
    return compare_u64(a->buffer.number, b->buffer.number);
}

struct error *trace_contents_read_rest(struct trace_contents *contents, struct reader *reader)
{
    for (;;) {
        struct block block;
        TRY(reader_next(reader, &block));
        if (!block.size)
            break;
        vec_push(&contents->blocks, block);
    }
    list_records(contents, reader_recording(reader));
    vec_sort(&contents->records, compare_records);
    vec_sort(&contents->buffers, compare_buffers);
    finish_buffers(contents, reader_recording(reader));
    return NULL;
}

void trace_contents_free(struct trace_contents *contents)
{
    vec_foreach (block, &contents->blocks)
        block_release(block);
    vec_foreach (stored, &contents->buffers)
        vec_free(&stored->pieces);
    vec_free(&contents->blocks);
    vec_free(&contents->info);
    vec_free(&contents->records);
    vec_free(&contents->buffers);
}
