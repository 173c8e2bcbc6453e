#include "tui/outline.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "view/report/print_tree.h"
#include "view/report/rank.h"

#define NO_FUNCTIONS UINT32_MAX

enum {
    KEY_TEXT_WIDTH = 1024,
    LOOK_AHEAD = 16, /* entries */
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

/* A number, never 0, that a row with the same text and ancestors has in any outline. */
static uint64_t outline_key(struct outline *outline, struct node *node)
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

static uint64_t place_of(const struct outline *outline, const struct node *node)
{
    if (!node->entry || node->depth < outline->function_level)
        return !node->entry;
    const struct site *site = outline_site(outline, node);
    return site->function ? (uintptr_t)site->function : site->address;
}

struct bookmark outline_bookmark(struct outline *outline, struct node *node)
{
    return (struct bookmark){outline_key(outline, node), place_of(outline, node)};
}

size_t outline_find(struct outline *outline, struct bookmark bookmark)
{
    for (size_t i = 0; bookmark.key && i < outline->rows.nodes.count; i++) {
        struct node *node = outline->rows.nodes.items[i];
        if (place_of(outline, node) == bookmark.place && outline_key(outline, node) == bookmark.key)
            return rows_settle(&outline->rows, i);
    }
    return outline->rows.nodes.count;
}

static struct ranking ranking_under(const struct outline *outline, const struct node *parent)
{
    return ranking_of(outline->columns.report->plan, outline->columns.section, parent->parent ? parent->depth + 1 : 0);
}

static struct node child_of(struct node *parent, uint32_t site)
{
    return (struct node){.parent = parent, .site = site, .depth = parent->parent ? parent->depth + 1 : 0};
}

static struct node *add_child(struct node *parent, uint32_t site)
{
    parent->children[parent->child_count] = child_of(parent, site);
    return &parent->children[parent->child_count++];
}

/* What a node needs of its entry, which is too large to be fetched a second time in another order. */
struct candidate {
    const struct entry *entry;
    uint32_t site;
};

struct adoption {
    const struct outline *outline;
    struct node *parent;
    struct entry *const *entries;
    struct candidate *candidates;
    struct sort_item *items; /* without a value for an entry below the limit */
};

static void weigh_entries(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct adoption *adoption = context;
    const struct outline *outline = adoption->outline;
    struct ranking ranking = ranking_under(outline, adoption->parent);
    uint64_t total = event_total(outline);
    for (size_t i = first; i < end; i++) {
        const struct entry *entry = adoption->entries[i], *coming = adoption->entries[min_u64(i + LOOK_AHEAD, end - 1)];
        prefetch(coming);
        prefetch(coming + 1); /* its charges */
        bool is_shown =
            percent_of(report_weight(outline->columns.report, entry->charges), total) >= outline->percent_limit;
        adoption->candidates[i] = (struct candidate){entry, entry->site};
        adoption->items[i] =
            (struct sort_item){rank_roughly(&ranking, entry), is_shown ? &adoption->candidates[i] : NULL};
    }
}

static void adopt_entries(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct adoption *adoption = context;
    for (size_t i = first; i < end; i++) {
        prefetch(adoption->items[min_u64(i + LOOK_AHEAD, end - 1)].value);
        const struct candidate *candidate = adoption->items[i].value;
        struct node *child = &adoption->parent->children[i];
        *child = child_of(adoption->parent, candidate->site);
        child->entry = candidate->entry;
        child->is_tied = i && adoption->items[i].key == adoption->items[i - 1].key;
    }
}

static void add_entries(struct outline *outline, struct node *parent, struct entry *const *entries, size_t count)
{
    unsigned workers = report_workers(outline->columns.report);
    AUTO_FREE struct sort_item *items = xreallocarray(NULL, count, sizeof *items);
    AUTO_FREE struct candidate *candidates = xreallocarray(NULL, count, sizeof *candidates);
    struct adoption adoption = {outline, parent, entries, candidates, items};
    parallel_ranges(workers, count, weigh_entries, &adoption);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (items[i].value)
            items[kept++] = items[i];
    sort_by_key(items, kept);
    parent->children = arena_alloc(&outline->arena, kept * sizeof *parent->children);
    parent->child_count = (uint32_t)kept;
    parallel_ranges(workers, kept, adopt_entries, &adoption);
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
    outline->rows = (struct rows){outline->columns.report->plan, section};
    outline->function_level = NO_FUNCTIONS;
    size_t function_key = plan_find_key(outline->columns.report->plan, "symbol");
    vec_foreach (column, &outline->columns.list)
        if (!column->field.figure && column->field.key == function_key)
            outline->function_level = column->field.level;
    add_entries(outline, &outline->root, section->entries.items, section->entries.count);
    reopen_children(outline, &outline->root);
}

void outline_free(struct outline *outline)
{
    columns_free(&outline->columns);
    rows_free(&outline->rows);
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

struct row_filter {
    const char *text;
    bool *by_site; /* whether its function matches; made in one pass, which is kinder to the cache than row by row */
};

/* A NULL filter matches all. */
static bool matches(struct outline *outline, const struct node *node, const struct row_filter *filter)
{
    if (!filter)
        return true;
    if (outline->function_level == NO_FUNCTIONS)
        return strstr(entry_text(outline, node), filter->text);
    return node->depth == outline->function_level && filter->by_site[node->site];
}

static bool is_upper_level(const struct outline *outline, const struct node *node)
{
    return node->depth + 1 < outline->columns.section->arrangement.level_count;
}

static void list_children(struct outline *outline, struct node *parent, const struct row_filter *filter);

/* A level of a hierarchy shows the matches below it, even if it is folded. */
static void list_node(struct outline *outline, struct node *node, const struct row_filter *filter)
{
    size_t count_before = outline->rows.nodes.count;
    if (matches(outline, node, filter)) {
        rows_add(&outline->rows, node, false);
        if (node->is_open)
            list_children(outline, node, NULL);
    } else if (is_upper_level(outline, node)) {
        rows_add(&outline->rows, node, false);
        build_children(outline, node);
        list_children(outline, node, filter);
        if (outline->rows.nodes.count == count_before + 1)
            rows_truncate(&outline->rows, count_before);
    }
}

static int compare_nodes(const void *first, const void *second, void *ranking)
{
    return rank_compare(ranking, (*(struct node *const *)first)->entry, (*(struct node *const *)second)->entry);
}

/* Siblings that tie are ranked now only if other rows may come between them. */
static void list_tie(struct outline *outline, struct node *nodes, size_t count, const struct row_filter *filter)
{
    bool has_rows_between = filter && is_upper_level(outline, nodes);
    for (size_t i = 0; i < count; i++)
        has_rows_between |= nodes[i].is_open;
    if (!has_rows_between) {
        size_t first = outline->rows.nodes.count;
        for (size_t i = 0; i < count; i++)
            if (matches(outline, &nodes[i], filter))
                rows_add(&outline->rows, &nodes[i], outline->rows.nodes.count > first);
        return;
    }
    AUTO_VEC VEC(struct node *) ranked = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&ranked, &nodes[i]);
    struct ranking ranking = ranking_under(outline, nodes->parent);
    qsort_r((void *)ranked.items, count, sizeof(struct node *), compare_nodes, &ranking);
    vec_foreach (node, &ranked)
        list_node(outline, *node, filter);
}

static void list_children(struct outline *outline, struct node *parent, const struct row_filter *filter)
{
    for (uint32_t first = 0, end; first < parent->child_count; first = end) {
        for (end = first + 1; end < parent->child_count && parent->children[end].is_tied;)
            end++;
        list_tie(outline, &parent->children[first], end - first, filter);
    }
}

void outline_list(struct outline *outline, const char *text)
{
    const struct site_table *sites = &outline->columns.report->paths->sites;
    AUTO_FREE bool *by_site = xcalloc(sites->labels.count + 1, sizeof *by_site);
    for (uint32_t id = 0; *text && id < sites->labels.count; id++) {
        const struct function *function = site_by_id(sites, id)->function;
        by_site[id] = function && strstr(function->name, text);
    }
    rows_truncate(&outline->rows, 0);
    list_children(outline, &outline->root, *text ? &(struct row_filter){text, by_site} : NULL);
}
