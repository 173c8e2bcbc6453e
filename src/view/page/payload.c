/* JSON, a zero byte, and then numbers in LEB128. Numbers of one kind lie together, which deflate rewards. */
#include <inttypes.h>
#include <math.h>

#include "base/json_text.h"
#include "base/leb128.h"
#include "view/page/model.h"

static void open_item(struct output *out, size_t index, const char *opening, const char *text)
{
    output_text(out, index ? "," : "");
    output_text(out, opening);
    output_json_string(out, text ? text : "");
}

/* Symbols that no node uses keep their numbers and lose their names. */
static void write_symbols(const struct page *page, struct output *out)
{
    AUTO_FREE bool *is_used = xcalloc(page->symbols.count, sizeof *is_used);
    vec_foreach (node, &page->tree->nodes)
        is_used[node->name] = true;
    output_text(out, "\"kinds\":[");
    for (size_t i = 0; i < FLAME_KIND_COUNT; i++)
        open_item(out, i, "", flame_kind_names[i]);
    output_text(out, "],\"modules\":[");
    for (size_t i = 0; i < page->modules.values.count; i++)
        open_item(out, i, "", page->modules.values.items[i].bytes);
    output_text(out, "],\"symbols\":[");
    for (size_t i = 0; i < page->symbols.count; i++) {
        const struct page_symbol *symbol = &page->symbols.items[i];
        open_item(out, i, "[", is_used[i] ? symbol->name : NULL);
        open_item(out, 1, "", is_used[i] ? symbol->label : NULL);
        output_printf(out, ",%" PRIu32 ",%d,%d]", symbol->module, symbol->kind, symbol->is_guest);
    }
    output_text(out, "],");
}

static void write_events(const struct page *page, struct output *out)
{
    output_text(out, "\"measures\":[");
    size_t count = 0, opening = 0;
    if (flame_choice_is_wall_clock(page->wall_clock)) {
        open_item(out, count++, "{\"name\":", WALL_CLOCK_NAME);
        output_printf(out, ",\"isTime\":true,\"events\":[%zu,%zu]}", page->wall_clock.event, page->wall_clock.waiting);
    }
    for (size_t i = 0; i < page->events.count; i++) {
        const struct page_event *event = &page->events.items[i];
        if (!event->name)
            continue;
        if (!flame_choice_is_wall_clock(page->opening) && page->opening.event == i)
            opening = count;
        open_item(out, count++, "{\"name\":", event->name);
        output_printf(out, ",\"isTime\":%s,\"events\":[%zu]}", event->is_time ? "true" : "false", i);
    }
    output_printf(out, "],\"opening\":%zu,\"tracks\":[", opening);
    for (uint32_t i = 0; i < page->tracks.values.count; i++) {
        const struct page_track *track = page_track(page, i);
        output_printf(out, "%s[%" PRIu32 ",%" PRId32 ",%" PRId32 ",%" PRIu32 "]", i ? "," : "", track->event,
                      track->pid, track->tid, track->command);
    }
    output_text(out, "],");
}

static void write_comparison(const struct page *page, struct output *out)
{
    output_printf(out, "\"comparison\":{\"isTime\":%s,\"decimals\":%u,\"tints\":[",
                  page->old_measure.is_time ? "true" : "false", page->old_measure.decimals);
    for (size_t i = 0; i < TINT_COUNT; i++) {
        open_item(out, i, "[", tint_names[i]);
        open_item(out, 1, "", tint_legends[i]);
        output_char(out, ']');
    }
    output_text(out, "],\"verdicts\":[");
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        open_item(out, i, "", verdict_in_picture(i));
    output_text(out, "]},");
}

static void write_json(const struct page *page, const char *title, struct output *out)
{
    open_item(out, 0, "{\"title\":", title);
    AUTO_FREE char *quality = xstrndup(page->quality.size ? page->quality.data : "", page->quality.size);
    open_item(out, 1, "\"quality\":", quality);
    output_printf(out, ",\"isRecording\":%s,\"decimals\":%u,\"startTime\":\"%" PRIu64 "\",\"bucketTime\":%" PRIu64,
                  page->is_from_recording ? "true" : "false", page->decimals, page->start_time, page->bucket_time);
    output_printf(out, ",\"nodeCount\":%zu,\"cellCount\":%zu,", page->tree->nodes.count, page->cells.count);
    write_symbols(page, out);
    write_events(page, out);
    if (page->changes.count)
        write_comparison(page, out);
    output_text(out, "\"notes\":[");
    for (size_t i = 0; i < page->notes.count; i++)
        open_item(out, i, "", page->notes.items[i]);
    output_text(out, "],\"listings\":[");
    output_bytes(out, page->listings.data, page->listings.size);
    output_bytes(out, "]}", sizeof "]}");
}

/* For each node but the root, in depth-first order: how many levels to climb from the last one, and then its symbol.
 * A function calls few others, so a symbol is given by its place, from 1, among those seen under its parent's
 * symbol so far. A 0 stands for a new one, whose number follows. */
static void write_nodes(const struct page *page, struct output *out)
{
    const struct flame_tree *tree = page->tree;
    const struct flame_node *nodes = tree->nodes.items;
    CLEANUP(map_free) struct map place_by_call = {0};
    AUTO_FREE uint32_t *callee_counts = xcalloc(page->symbols.count, sizeof *callee_counts);
    uint32_t depth = 0;
    for (uint32_t node = flame_tree_next(tree, FLAME_ROOT); node; node = flame_tree_next(tree, node)) {
        output_uleb128(out, depth + 1 - nodes[node].depth);
        depth = nodes[node].depth;
        uint32_t caller = nodes[nodes[node].parent].name;
        uint64_t call = (uint64_t)caller << 32 | nodes[node].name, place = map_get(&place_by_call, call).number;
        output_uleb128(out, place);
        if (!place) {
            output_uleb128(out, nodes[node].name);
            map_set_number(&place_by_call, call, ++callee_counts[caller]);
        }
    }
}

/* Five columns. Track, node and bucket each count from the cell before, as long as the columns before are unchanged.
 * A weight is 0 where each sample weighs what those of the cell before did, and otherwise one more than it is. */
static void write_cells(const struct page *page, struct output *out)
{
    struct output columns[5] = {0};
    struct page_cell last = {0};
    vec_foreach (cell, &page->cells) {
        bool same_track = cell->track == last.track, same_node = same_track && cell->node == last.node;
        uint64_t period = last.samples ? last.weight / last.samples : 0;
        output_uleb128(&columns[0], cell->track - last.track);
        output_uleb128(&columns[1], cell->node - (same_track ? last.node : 0));
        output_uleb128(&columns[2], cell->bucket - (same_node ? last.bucket : 0));
        output_uleb128(&columns[3], cell->samples);
        output_uleb128(&columns[4],
                       cell->weight == cell->samples * period ? 0 : min_u64(cell->weight, UINT64_MAX - 1) + 1);
        last = *cell;
    }
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        output_bytes(out, columns[i].data, columns[i].size);
        output_free(&columns[i]);
    }
}

/* For each node in depth-first order: its old total, its tint, its verdict, and its ratio in percent or else 0. */
static void write_changes(const struct page *page, struct output *out)
{
    uint32_t node = FLAME_ROOT;
    do {
        const struct node_change *change = &page->changes.items[node];
        double percent = round(100 * change->judgement.ratio);
        output_uleb128(out, change->old_total);
        output_uleb128(out, tint_of(change->judgement));
        output_uleb128(out, change->judgement.verdict);
        output_uleb128(out, percent >= 0 && percent < 0x1p53 ? (uint64_t)percent : 0);
    } while ((node = flame_tree_next(page->tree, node)) != FLAME_ROOT);
}

void page_write_payload(const struct page *page, const char *title, struct output *out)
{
    write_json(page, title, out);
    write_nodes(page, out);
    write_cells(page, out);
    if (page->changes.count)
        write_changes(page, out);
}
