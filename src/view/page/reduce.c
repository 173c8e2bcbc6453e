#include "base/sort.h"
#include "view/flame/prune.h"
#include "view/page/model.h"

/* Chosen so that a page stays under 5 MB and opens within a second. Names shrink to about a tenth. */
enum {
    TREE_BYTES = 24 << 20,
    BYTES_PER_NODE = 10,
    MAX_CELLS = 600000,
    FEWEST_BUCKET_BITS = 4
};

#define RARE_CALLS "[rare calls]"

/* The node of the function that a node's own samples count for. */
static uint32_t host_of(const struct page *page, const struct flame_tree *tree, uint32_t node)
{
    while (page->symbols.items[tree->nodes.items[node].name].is_guest)
        node = tree->nodes.items[node].parent;
    return node;
}

static void move_changes(struct page *page, const bool *kept, const uint32_t *copies)
{
    size_t count = page->changes.count;
    if (!count)
        return;
    AUTO_FREE struct node_change *old = xmemdup(page->changes.items, count * sizeof *old);
    page->changes.count = 0;
    vec_resize(&page->changes, page->tree->nodes.count);
    for (size_t i = 0; i < count; i++)
        if (kept[i])
            page->changes.items[copies[i]] = old[i];
}

/* A stack that is cut keeps its command and its last function, so that every function's own share stays exact. */
static void regrow(struct page *page, const bool *kept)
{
    uint32_t mark = page_symbol(page, (struct page_symbol){RARE_CALLS, .kind = FLAME_TRUNCATED}, 0);
    CLEANUP(flame_tree_freep) struct flame_tree *old = page->tree;
    page->tree = flame_tree_new();
    struct intern_table unused = page->tree->names;
    page->tree->names = old->names;
    old->names = unused;

    AUTO_FREE uint32_t *copies = xcalloc(old->nodes.count, sizeof *copies);
    for (size_t i = 1; i < old->nodes.count; i++) {
        const struct flame_node *node = &old->nodes.items[i];
        copies[i] =
            kept[i] || node->depth == 1 ? page_child(page, copies[node->parent], node->name) : copies[node->parent];
    }
    vec_foreach (cell, &page->cells) {
        uint32_t host = host_of(page, old, cell->node);
        cell->node = copies[cell->node];
        if (!kept[host] && old->nodes.items[host].depth > 1)
            cell->node = page_child(page, page_child(page, cell->node, mark), old->nodes.items[host].name);
    }
    move_changes(page, kept, copies);
    flame_tree_finish(page->tree);
}

static void prune_tree(struct page *page)
{
    AUTO_FREE bool *kept = flame_prune(page->tree, (struct flame_budget){TREE_BYTES, BYTES_PER_NODE});
    size_t dropped = 0;
    for (size_t i = 0; i < page->tree->nodes.count; i++)
        dropped += !kept[i];
    if (!dropped)
        return;
    vec_push(&page->notes, arena_printf(&page->strings,
                                        "To fit, the rarest %zu of %zu frames were folded into " RARE_CALLS
                                        ". Self is exact; Total and callers can be too low.",
                                        dropped, page->tree->nodes.count));
    regrow(page, kept);
}

static void number_depth_first(struct page *page)
{
    AUTO_FREE uint32_t *numbers = xcalloc(page->tree->nodes.count, sizeof *numbers);
    uint32_t next = 1;
    for (uint32_t node = flame_tree_next(page->tree, FLAME_ROOT); node; node = flame_tree_next(page->tree, node))
        numbers[node] = next++;
    vec_foreach (cell, &page->cells)
        cell->node = numbers[cell->node];
}

static void sort_cells(struct page *page)
{
    size_t count = page->cells.count;
    AUTO_FREE struct page_cell *cells = xmemdup(page->cells.items, count * sizeof *cells);
    AUTO_FREE struct sort_item *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){(uint64_t)cells[i].node << PAGE_BUCKET_BITS | cells[i].bucket, &cells[i]};
    sort_by_key(order, count);
    for (size_t i = 0; i < count; i++)
        order[i].key = ((const struct page_cell *)order[i].value)->track;
    sort_by_key(order, count);
    for (size_t i = 0; i < count; i++)
        page->cells.items[i] = *(const struct page_cell *)order[i].value;
}

/* Makes buckets longer by that many doublings, and joins the cells that have become alike. */
static void merge_cells(struct page *page, unsigned doublings)
{
    size_t count = 0;
    vec_foreach (cell, &page->cells) {
        cell->bucket >>= doublings;
        struct page_cell *last = count ? &page->cells.items[count - 1] : NULL;
        if (last && last->track == cell->track && last->node == cell->node && last->bucket == cell->bucket) {
            last->samples += cell->samples;
            last->weight += cell->weight;
        } else {
            page->cells.items[count++] = *cell;
        }
    }
    page->cells.count = count;
    page->bucket_time <<= doublings;
}

void page_reduce(struct page *page)
{
    flame_tree_finish(page->tree);
    if (page_is_empty(page))
        return;
    prune_tree(page);
    number_depth_first(page);
    sort_cells(page);
    merge_cells(page, 0);
    for (unsigned bits = PAGE_BUCKET_BITS; bits > FEWEST_BUCKET_BITS && page->cells.count > MAX_CELLS; bits--)
        merge_cells(page, 1);
}
