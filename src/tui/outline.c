#include "tui/outline.h"

#include "view/report/print_tree.h"

enum {
    KEY_TEXT_WIDTH = 1024
};

static uint64_t event_total(const struct outline *outline)
{
    return outline->columns.section->members.items[0].total.weight;
}

const struct site *outline_site(const struct outline *outline, const struct node *node)
{
    return site_by_id(&outline->columns.report->paths->sites, node->site);
}

/* The keys of an entry's row. Blanks are left out, so that the widths of the columns do not matter. */
static const char *entry_text(struct outline *outline, const struct node *node)
{
    struct output *text = &outline->text;
    text->size = 0;
    vec_foreach (column, &outline->columns.list) {
        if (column->field.figure || !node_has_column(node, column))
            continue;
        const struct sort_key *key = outline->columns.report->plan->order.keys[column->field.key];
        const struct cell *cell = &node->entry->cells[column->field.key];
        size_t width = key->format->width ? key->format->width(cell) : column->width;
        key->format->print(cell, min_u64(width, KEY_TEXT_WIDTH), text);
        while (text->size && text->data[text->size - 1] == ' ')
            text->size--;
        output_char(text, '\n');
    }
    return output_string(text);
}

uint64_t outline_key(struct outline *outline, struct node *node)
{
    if (node->key || !node->parent)
        return node->key;
    uint64_t above = outline_key(outline, node->parent);
    outline->text.size = 0;
    if (node->entry)
        entry_text(outline, node);
    else
        call_tree_print_site(outline_site(outline, node), outline->columns.report->plan->graph.grain, &outline->text);
    node->key = hash_pair(above + node->has_figure, hash_bytes(output_string(&outline->text), outline->text.size)) | 1;
    return node->key;
}

static struct node *add_child(struct node *parent, uint32_t site)
{
    struct node *child = &parent->children[parent->child_count++];
    *child = (struct node){.parent = parent, .site = site, .depth = parent->parent ? parent->depth + 1 : 0};
    return child;
}

static void add_entries(struct outline *outline, struct node *parent, struct entry *const *entries, size_t count)
{
    parent->children = arena_alloc(&outline->arena, count * sizeof *parent->children);
    for (size_t i = 0; i < count; i++) {
        uint64_t weight = report_weight(outline->columns.report, entries[i]->charges);
        if (percent_of(weight, event_total(outline)) >= outline->percent_limit)
            add_child(parent, entries[i]->site)->entry = entries[i];
    }
}

/* Under the row of a call's first site come the rest of its run, and then its branches. */
static void add_calls(struct outline *outline, struct node *parent, const struct call_node *call)
{
    const struct graph_style *style = &outline->columns.report->plan->graph;
    size_t branch_count = style->print_limit ? min_u64(call->child_count, style->print_limit) : call->child_count;
    parent->children = arena_alloc(&outline->arena, (call->length + branch_count) * sizeof *parent->children);
    for (uint32_t i = 1; i < call->length; i++)
        add_child(parent, call->sites[i]);
    for (size_t i = 0; i < branch_count; i++) {
        const struct call_node *branch = &call->children[i];
        struct node *child = add_child(parent, branch->sites[0]);
        child->has_figure = true;
        child->amount = branch->total;
        child->whole = style->shape == GRAPH_FRACTAL ? call->total.weight - call->own.weight : event_total(outline);
        add_calls(outline, child, branch);
    }
}

bool outline_can_unfold(const struct outline *outline, const struct node *node)
{
    if (node->children || !node->entry)
        return node->child_count;
    return node->entry->children.count ||
           call_tree_may_show(outline->columns.report, outline->columns.section, node->entry);
}

static void reopen_children(struct outline *outline, struct node *parent);

static void build_children(struct outline *outline, struct node *node)
{
    const struct entry *entry = node->entry;
    if (node->children || !entry)
        return;
    if (entry->children.count)
        add_entries(outline, node, entry->children.items, entry->children.count);
    else
        add_calls(outline, node,
                  call_tree_build(&outline->trees, outline->columns.report, outline->columns.section, entry));
    reopen_children(outline, node);
}

static void reopen_children(struct outline *outline, struct node *parent)
{
    for (uint32_t i = 0; outline->unfolded->count && i < parent->child_count; i++) {
        struct node *node = &parent->children[i];
        if (!outline_can_unfold(outline, node))
            continue;
        node->is_open = map_get(outline->unfolded, outline_key(outline, node)).number;
        if (!node->entry)
            reopen_children(outline, node);
        else if (node->is_open)
            build_children(outline, node);
    }
}

void outline_start(struct outline *outline)
{
    const struct report_section *section = outline->columns.section;
    add_entries(outline, &outline->root, section->entries.items, section->entries.count);
    reopen_children(outline, &outline->root);
}

void outline_free(struct outline *outline)
{
    columns_free(&outline->columns);
    vec_free(&outline->rows);
    arena_free(&outline->arena);
    call_tree_builder_free(&outline->trees);
    output_free(&outline->text);
}

void outline_fold(struct outline *outline, struct node *node, bool is_open, bool with_descendants)
{
    if (node && outline_can_unfold(outline, node) && node->is_open != is_open) {
        build_children(outline, node);
        node->is_open = is_open;
        map_set_number(outline->unfolded, outline_key(outline, node), is_open);
    }
    const struct node *parent = node ? node : &outline->root;
    for (uint32_t i = 0; with_descendants && i < parent->child_count; i++)
        outline_fold(outline, &parent->children[i], is_open, true);
}

struct listing {
    struct outline *outline;
    const char *filter;
    bool has_functions;
    uint32_t function_level;
};

static bool matches(const struct listing *listing, const struct node *node)
{
    if (!listing->has_functions)
        return strstr(entry_text(listing->outline, node), listing->filter);
    const struct function *function = outline_site(listing->outline, node)->function;
    return node->depth == listing->function_level && function && strstr(function->name, listing->filter);
}

static void list_node(struct outline *outline, struct node *node)
{
    vec_push(&outline->rows, node);
    for (uint32_t i = 0; node->is_open && i < node->child_count; i++)
        list_node(outline, &node->children[i]);
}

/* A level of a hierarchy shows the matches below it, even if it is folded. */
static void list_matches(const struct listing *listing, struct node *node)
{
    struct outline *outline = listing->outline;
    if (matches(listing, node)) {
        list_node(outline, node);
    } else if (node->entry->children.count) {
        size_t count_before = outline->rows.count;
        vec_push(&outline->rows, node);
        build_children(outline, node);
        for (uint32_t i = 0; i < node->child_count; i++)
            list_matches(listing, &node->children[i]);
        if (outline->rows.count == count_before + 1)
            outline->rows.count--;
    }
}

void outline_list(struct outline *outline, const char *filter)
{
    struct listing listing = {outline, filter};
    size_t function_key = plan_find_key(outline->columns.report->plan, "symbol");
    vec_foreach (column, &outline->columns.list) {
        if (!column->field.figure && column->field.key == function_key) {
            listing.has_functions = true;
            listing.function_level = column->field.level;
        }
    }
    outline->rows.count = 0;
    for (uint32_t i = 0; i < outline->root.child_count; i++) {
        if (*filter)
            list_matches(&listing, &outline->root.children[i]);
        else
            list_node(outline, &outline->root.children[i]);
    }
}
