#include "view/report/call_tree.h"

enum {
    LOOK_AHEAD = 12
};

/* What is left of one chain below a node. */
struct strand {
    const uint32_t *next;
    uint32_t left;
    uint32_t bundle;
    struct amount amount;
};

/* The strands of a node that go on with one label. */
struct bundle {
    uint32_t label, site; /* the first with that label */
    uint32_t ordinal;
    uint32_t count, filled;
    struct amount total;
};

struct growth {
    struct call_tree_builder *builder;
    const struct graph_style *style;
    const struct site_table *sites;
    const uint32_t *labels;
    uint64_t event_total;
};

/* Counts the strands into bundles, and adds those that have ended to the node. */
static void bundle_strands(const struct growth *growth, struct call_node *node, struct strand *strands, size_t count)
{
    struct call_tree_builder *builder = growth->builder;
    builder->bundles.count = 0;
    for (struct strand *strand = strands; strand < strands + count; strand++) {
        if (strands + count - strand > LOOK_AHEAD)
            prefetch(strand[LOOK_AHEAD].next + node->length);
        strand->next += node->length;
        strand->left -= node->length;
        if (!strand->left) {
            amount_add(&node->own, strand->amount);
            continue;
        }
        uint32_t label = growth->labels[*strand->next];
        uint32_t *known = &builder->bundle_by_label.items[label];
        if (*known >= builder->bundles.count || builder->bundles.items[*known].label != label) {
            *known = (uint32_t)builder->bundles.count;
            vec_push(&builder->bundles, (struct bundle){label, *strand->next, *known});
        }
        strand->bundle = *known;
        builder->bundles.items[*known].count++;
        amount_add(&builder->bundles.items[*known].total, strand->amount);
    }
}

/* perf orders modules by where it happens to keep them, which mostly follows their first appearance. */
static int compare_places(const struct site *a, const struct site *b)
{
    if (a->module != b->module)
        return compare_u64(a->module ? a->module->index + 1 : 0, b->module ? b->module->index + 1 : 0);
    return compare_u64(a->address + (a->function ? a->function->start : 0),
                       b->address + (b->function ? b->function->start : 0));
}

/* Of two with equal weight, the later place comes first, as in perf. */
static int compare_bundles(const void *first, const void *second, void *sites)
{
    const struct bundle *a = first, *b = second;
    int order = compare_u64(b->total.weight, a->total.weight);
    if (!order)
        order = compare_places(site_by_id(sites, b->site), site_by_id(sites, a->site));
    return order ? order : compare_u64(a->ordinal, b->ordinal);
}

/* The bundles that reach the minimum, the heaviest first, in the tree's arena. */
static struct bundle *choose_bundles(const struct growth *growth, uint64_t minimum, uint32_t *count)
{
    struct call_tree_builder *builder = growth->builder;
    *count = 0;
    vec_foreach (bundle, &builder->bundles)
        *count += bundle->total.weight >= minimum;
    struct bundle *chosen = arena_alloc(&builder->nodes, *count * sizeof *chosen), *next = chosen;
    vec_foreach (bundle, &builder->bundles)
        if (bundle->total.weight >= minimum)
            *next++ = *bundle;
    qsort_r(chosen, *count, sizeof *chosen, compare_bundles, (void *)growth->sites);
    return chosen;
}

/* Copies the strands of the chosen bundles, bundle after bundle. */
static void arrange_strands(struct call_tree_builder *builder, const struct bundle *chosen, size_t chosen_count,
                            const struct strand *strands, size_t count, struct strand *out)
{
    vec_foreach (bundle, &builder->bundles)
        bundle->filled = UINT32_MAX;
    uint32_t kept = 0;
    for (size_t i = 0; i < chosen_count; i++) {
        builder->bundles.items[chosen[i].ordinal].filled = kept;
        kept += chosen[i].count;
    }
    for (const struct strand *strand = strands; strand < strands + count; strand++)
        if (strand->left && builder->bundles.items[strand->bundle].filled != UINT32_MAX)
            out[builder->bundles.items[strand->bundle].filled++] = *strand;
}

/* For how many sites all the strands of a bundle agree. */
static uint32_t common_length(const uint32_t *labels, const struct strand *strands, size_t count)
{
    uint32_t length = strands->left;
    for (const struct strand *strand = strands + 1; strand < strands + count && length > 1; strand++) {
        uint32_t limit = (uint32_t)min_u64(length, strand->left);
        for (length = 1; length < limit && labels[strand->next[length]] == labels[strands->next[length]];)
            length++;
    }
    return length;
}

/* The recursion is no deeper than the longest chain, nor than the number of chains.
 * The strands and as many spare ones swap roles at each level. */
static void grow(const struct growth *growth, struct call_node *node, struct strand *strands, struct strand *spare,
                 size_t count)
{
    struct call_tree_builder *builder = growth->builder;
    bundle_strands(growth, node, strands, count);
    if (!builder->bundles.count)
        return;
    uint64_t whole =
        growth->style->shape == GRAPH_FRACTAL ? node->total.weight - node->own.weight : growth->event_total;
    const struct bundle *chosen = choose_bundles(growth, call_tree_minimum(growth->style, whole), &node->child_count);
    arrange_strands(builder, chosen, node->child_count, strands, count, spare);

    node->children = arena_alloc(&builder->nodes, node->child_count * sizeof *node->children);
    for (size_t i = 0; i < node->child_count; i++) {
        node->children[i] = (struct call_node){
            .sites = spare->next,
            .length = common_length(growth->labels, spare, chosen[i].count),
            .parent = node,
            .total = chosen[i].total,
        };
        grow(growth, &node->children[i], spare, strands, chosen[i].count);
        spare += chosen[i].count;
        strands += chosen[i].count;
    }
}

bool call_tree_may_show(const struct report *report, const struct report_section *section, const struct entry *entry)
{
    const struct graph_style *style = &report->plan->graph;
    uint64_t minimum = call_tree_minimum(style, section->members.items[0].total.weight);
    return entry->chains.count && (style->shape == GRAPH_FRACTAL || report_weight(report, entry->charges) >= minimum);
}

const struct call_node *call_tree_build(struct call_tree_builder *builder, const struct report *report,
                                        const struct report_section *section, const struct entry *entry)
{
    static const struct call_node empty;
    const struct path_set *paths = report->paths;
    struct growth growth = {builder, &report->plan->graph, &paths->sites, paths->sites.labels.items,
                            section->members.items[0].total.weight};
    if (!call_tree_may_show(report, section, entry))
        return &empty;

    arena_free(&builder->nodes);
    vec_resize(&builder->bundle_by_label, paths->sites.labels.count);
    vec_reserve(&builder->spare_strands, entry->chains.count);
    builder->strands.count = 0;
    struct call_node *root = arena_new(&builder->nodes, struct call_node);
    for (const struct chain_block *block = entry->chains.first; block; block = block->next) {
        for (const struct chain *chain = block->items; chain < block->items + block->count; chain++) {
            const struct path *path = &paths->paths.items[chain->path];
            vec_push(&builder->strands,
                     (struct strand){path->sites + chain->start, path->depth - chain->start, .amount = path->amount});
            amount_add(&root->total, path->amount);
        }
    }
    grow(&growth, root, builder->strands.items, builder->spare_strands.items, builder->strands.count);
    return root;
}

void call_tree_builder_free(struct call_tree_builder *builder)
{
    arena_free(&builder->nodes);
    vec_free(&builder->strands);
    vec_free(&builder->spare_strands);
    vec_free(&builder->bundles);
    vec_free(&builder->bundle_by_label);
}
