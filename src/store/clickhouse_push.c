/* A piece goes as rows of bounded size, each in a request of its own, so that a row is stored whole or not at all.
 * Rows may be stored any number of times: it is the query that takes each once. */
#include <endian.h>

#include "base/leb128.h"
#include "base/wall_clock.h"
#include "store/clickhouse_table.h"
#include "store/store.h"
#include "view/export/trees.h"

#define INSERT                                                                                                         \
    "INSERT INTO " CLICKHOUSE_TABLE " (time, start_ns, duration_ns, piece, labels, part, event, unit, samples, "       \
    "frames, kinds, weights, upload, parts) FORMAT RowBinary"

enum {
    ROW_SIZE = 4 << 20
};

/* One for each measure of a piece. */
typedef VEC(struct flame_tree *) tree_list;

/* Cuts a piece into rows, of one event each. */
struct cutter {
    const struct piece *piece;
    const tree_list *trees;
    uint64_t start_ns;
    uint32_t part, measure;
    uint32_t next_node;
};

struct columns {
    struct output frames, kinds, weights;
    uint64_t count;
};

static void put_u32(struct output *out, uint32_t value)
{
    output_bytes(out, &(uint32_t){htole32(value)}, sizeof value);
}

static void put_u64(struct output *out, uint64_t value)
{
    output_bytes(out, &(uint64_t){htole64(value)}, sizeof value);
}

static void put_string(struct output *out, const char *text)
{
    output_uleb128(out, strlen(text));
    output_text(out, text);
}

/* Empties the items. */
static void put_array(struct output *out, uint64_t count, struct output *items)
{
    output_uleb128(out, count);
    output_bytes(out, items->data, items->size);
    output_free(items);
}

/* By way of a tree, functions get the names that the piece's own flame graph gives them. */
static struct flame_tree *grow_tree(const struct stack_set *set, uint32_t measure)
{
    struct stack_set view = *set;
    view.measures.items += measure;
    view.measures.count = 1;
    view.stacks = (__typeof__(view.stacks)){0};
    vec_foreach (stack, &set->stacks)
        if (stack->measure == measure)
            vec_push(&view.stacks, *stack);
    struct flame_tree *tree = flame_tree_new();
    stacks_to_tree(&view, tree);
    flame_tree_finish(tree);
    vec_free(&view.stacks);
    return tree;
}

static void trees_free(tree_list *trees)
{
    vec_foreach (tree, trees)
        flame_tree_free(*tree);
    vec_free(trees);
}

static void add_stack(struct columns *columns, const struct flame_tree *tree, const struct flame_node *leaf)
{
    AUTO_FREE const struct flame_node **path = xcalloc(leaf->depth, sizeof(void *));
    for (const struct flame_node *node = leaf; node->depth; node = &tree->nodes.items[node->parent])
        path[node->depth - 1] = node;
    output_uleb128(&columns->frames, leaf->depth);
    output_uleb128(&columns->kinds, leaf->depth);
    for (uint32_t i = 0; i < leaf->depth; i++) {
        put_string(&columns->frames, flame_node_name(tree, path[i]).bytes);
        output_char(&columns->kinds, clickhouse_kind_letter(path[i]->kind));
    }
    put_u64(&columns->weights, leaf->self);
    columns->count++;
}

static void put_origin(struct output *row, const struct cutter *cutter)
{
    const struct piece *piece = cutter->piece;
    put_u32(row, (uint32_t)min_u64(cutter->start_ns / 1000000000, INT32_MAX));
    put_u64(row, cutter->start_ns);
    put_u64(row, piece->stacks.duration_ns);
    output_text(row, piece->id.text);
    output_uleb128(row, piece->labels.count);
    vec_foreach (label, &piece->labels) {
        AUTO_FREE char *pair = clickhouse_label(label);
        put_string(row, pair);
    }
}

/* Replaces the row with the next one, but for its last two columns. False if there is none. */
static bool cut_row(struct cutter *cutter, struct output *row)
{
    if (cutter->measure == cutter->trees->count)
        return false;
    const struct flame_tree *tree = cutter->trees->items[cutter->measure];
    const struct stack_measure *measure = &cutter->piece->stacks.measures.items[cutter->measure];
    uint64_t samples = cutter->next_node ? 0 : tree->measure.samples;
    struct columns columns = {0};
    for (; cutter->next_node < tree->nodes.count && columns.frames.size < ROW_SIZE; cutter->next_node++)
        if (tree->nodes.items[cutter->next_node].self)
            add_stack(&columns, tree, &tree->nodes.items[cutter->next_node]);
    if (cutter->next_node == tree->nodes.count) {
        cutter->measure++;
        cutter->next_node = 0;
    }
    row->size = 0;
    put_origin(row, cutter);
    put_u32(row, cutter->part++);
    put_string(row, measure->event ? measure->event : "");
    put_string(row, measure->unit);
    put_u64(row, samples);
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
    CLEANUP(trees_free) tree_list trees = {0};
    for (uint32_t measure = 0; measure < piece->stacks.measures.count; measure++)
        vec_push(&trees, grow_tree(&piece->stacks, measure));
    struct cutter cutter = {piece, &trees, options.retime ? wall_clock_ns() : piece->stacks.start_ns};
    uint32_t parts;
    struct digest upload = identify_upload(cutter, &parts);
    CLEANUP(output_free) struct output row = {0};
    while (cut_row(&cutter, &row)) {
        output_text(&row, upload.text);
        put_u32(&row, parts);
        TRY(insert(server, &row));
    }
    *outcome = PUSH_SENT;
    return NULL;
}

const struct store clickhouse_store = {"clickhouse", push, .has_tenants = true};
