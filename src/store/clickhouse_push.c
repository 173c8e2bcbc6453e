/* A piece goes as rows of bounded size, each in a request of its own, so that a row is stored whole or not at all.
 * Rows may be stored any number of times: it is the query that takes each once. */
#include <endian.h>

#include "base/wall_clock.h"
#include "store/clickhouse_table.h"
#include "store/store.h"

#define INSERT                                                                                                         \
    "INSERT INTO " CLICKHOUSE_TABLE " (time, start_ns, duration_ns, piece, labels, part, event, unit, samples, "       \
    "frames, kinds, weights, upload, parts) FORMAT RowBinary"

enum {
    ROW_SIZE = 4 << 20
};

/* Cuts a piece into rows, of one event each. */
struct cutter {
    const struct piece *piece;
    uint64_t start_ns;
    uint32_t part, measure;
    size_t next_stack;
};

struct columns {
    struct output frames, kinds, weights;
    uint64_t count, samples;
};

static void put_u32(struct output *out, uint32_t value)
{
    output_bytes(out, &(uint32_t){htole32(value)}, sizeof value);
}

static void put_u64(struct output *out, uint64_t value)
{
    output_bytes(out, &(uint64_t){htole64(value)}, sizeof value);
}

static void put_length(struct output *out, uint64_t length)
{
    for (; length >= 0x80; length >>= 7)
        output_char(out, (char)(length | 0x80));
    output_char(out, (char)length);
}

static void put_string(struct output *out, const char *text)
{
    put_length(out, strlen(text));
    output_text(out, text);
}

static void put_digest(struct output *out, const struct digest *digest)
{
    output_text(out, digest->text);
}

/* Empties the items. */
static void put_array(struct output *out, uint64_t count, struct output *items)
{
    put_length(out, count);
    output_bytes(out, items->data, items->size);
    output_free(items);
}

static void add_stack(struct columns *columns, const struct stack_set *set, const struct summed_stack *stack)
{
    const char *thread = stack_set_thread(set, stack->thread)->name;
    put_length(&columns->frames, stack->depth + (thread != NULL));
    put_length(&columns->kinds, stack->depth + (thread != NULL));
    if (thread) {
        put_string(&columns->frames, thread);
        output_char(&columns->kinds, clickhouse_kind_letter(FLAME_THREAD));
    }
    for (uint32_t i = stack->depth; i-- > 0;) {
        const struct stack_frame *frame = stack_set_frame(set, stack->frames[i]);
        put_string(&columns->frames, frame->name);
        output_char(&columns->kinds, clickhouse_kind_letter(frame->kind));
    }
    put_u64(&columns->weights, stack->weight);
    columns->samples += stack->count;
    columns->count++;
}

static void put_origin(struct output *row, const struct cutter *cutter)
{
    const struct piece *piece = cutter->piece;
    put_u32(row, (uint32_t)min_u64(cutter->start_ns / 1000000000, INT32_MAX));
    put_u64(row, cutter->start_ns);
    put_u64(row, piece->stacks.duration_ns);
    put_digest(row, &piece->id);
    put_length(row, piece->labels.count);
    vec_foreach (label, &piece->labels) {
        AUTO_FREE char *pair = xasprintf("%s=%s", label->name, label->value);
        put_string(row, pair);
    }
}

/* Replaces the row with the next one, but for its last two columns. False if there is none. */
static bool cut_row(struct cutter *cutter, struct output *row)
{
    const struct stack_set *set = &cutter->piece->stacks;
    struct columns columns = {0};
    for (; cutter->measure < set->measures.count; cutter->measure++, cutter->next_stack = 0) {
        for (; cutter->next_stack < set->stacks.count && columns.frames.size < ROW_SIZE; cutter->next_stack++)
            if (set->stacks.items[cutter->next_stack].measure == cutter->measure)
                add_stack(&columns, set, &set->stacks.items[cutter->next_stack]);
        if (columns.count)
            break;
    }
    if (!columns.count)
        return false;
    const struct stack_measure *measure = &set->measures.items[cutter->measure];
    row->size = 0;
    put_origin(row, cutter);
    put_u32(row, cutter->part++);
    put_string(row, measure->event ? measure->event : "");
    put_string(row, measure->unit);
    put_u64(row, columns.samples);
    put_array(row, columns.count, &columns.frames);
    put_array(row, columns.count, &columns.kinds);
    put_array(row, columns.count, &columns.weights);
    return true;
}

/* Two pushes of a piece can differ, say by a debug file. Their rows must not be mixed, so they share an id only if
 * all of them are equal. */
static struct digest identify_upload(struct cutter cutter, uint32_t *parts)
{
    CLEANUP(output_free) struct output row = {0};
    CLEANUP(output_free) struct output digests = {0};
    while (cut_row(&cutter, &row))
        output_text(&digests, digest_of(row.data, row.size).text);
    *parts = cutter.part;
    return digest_of(digests.data, digests.size);
}

static struct error *insert(struct server *server, const struct output *row)
{
    CLEANUP(reply_free) struct reply reply = {0};
    struct error *error = clickhouse_run(server, INSERT, row, &reply);
    if (error && clickhouse_lacks_table(&reply)) {
        error_free(error);
        TRY(clickhouse_create_table(server));
        error = clickhouse_run(server, INSERT, row, &reply);
    }
    return !error && reply.body.size ? server_is_not(server, "ClickHouse") : error;
}

static struct error *push(struct server *server, const struct piece *piece, struct push_options options,
                          enum push_outcome *outcome)
{
    struct cutter cutter = {piece, options.retime ? wall_clock_ns() : piece->stacks.start_ns};
    uint32_t parts;
    struct digest upload = identify_upload(cutter, &parts);
    CLEANUP(output_free) struct output row = {0};
    while (cut_row(&cutter, &row)) {
        put_digest(&row, &upload);
        put_u32(&row, parts);
        TRY(insert(server, &row));
    }
    *outcome = PUSH_SENT;
    return NULL;
}

const struct store clickhouse_store = {"clickhouse", push, .has_tenants = true};
