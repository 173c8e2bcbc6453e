#include "tui/flame_graph.h"

#include "perfdata/marks.h"

/* The depth of the outermost function, below the root and the thread. */
enum {
    FIRST_CODE_DEPTH = 2
};

static size_t find_comm_capture(const struct report_plan *plan)
{
    size_t key = plan_find_key(plan, "comm"), capture = 0;
    if (key == plan->order.count)
        return MAX_SORT_KEYS;
    for (size_t i = 0; i < key; i++)
        capture += plan->order.keys[i]->capture != NULL;
    return capture;
}

static bool is_drawn(const struct flame_graph *graph, const struct path *path)
{
    const struct flame_subject *subject = graph->subject;
    const struct context *context = path_context(subject->paths, path);
    const struct site *leaf = site_by_id(&subject->paths->sites, path->leaf);
    return path->amount.weight && flame_choice_has(graph->choice, context->event) && !context->is_hidden &&
           filter_accepts_place(subject->plan->filter, leaf->module, leaf->function);
}

/* A path without a chain still has its leaf. */
static uint32_t site_count(const struct path *path)
{
    return path->depth ? path->depth : 1;
}

static uint32_t site_from_root(const struct flame_graph *graph, const struct path *path, uint32_t level)
{
    if (!path->depth)
        return path->leaf;
    return path->sites[graph->subject->plan->graph.order == ORDER_CALLER ? level : path->depth - 1 - level];
}

static struct flame_label label_of_site(struct flame_graph *graph, uint32_t id)
{
    if (graph->labels[id].kind == FLAME_THREAD) {
        const struct site *site = site_by_id(&graph->subject->paths->sites, id);
        graph->labels[id] = flame_label_code(&graph->labeller, site->module, site->function, site->cpumode, site->line);
    }
    return graph->labels[id];
}

static struct flame_label label_at(struct flame_graph *graph, const struct path *path, uint32_t depth)
{
    if (depth >= FIRST_CODE_DEPTH)
        return label_of_site(graph, site_from_root(graph, path, depth - FIRST_CODE_DEPTH));
    const struct context *context = path_context(graph->subject->paths, path);
    bool is_captured = graph->comm_capture < MAX_SORT_KEYS;
    return flame_label_thread(&graph->labeller,
                              is_captured ? context->captured[graph->comm_capture].object : context->last_comm);
}

static void add_path(struct flame_graph *graph, const struct path *path)
{
    uint32_t node = FLAME_ROOT;
    for (uint32_t depth = 1; depth < FIRST_CODE_DEPTH + site_count(path); depth++) {
        struct flame_label label = label_at(graph, path, depth);
        node = flame_tree_child(graph->tree, node, label.name, label.kind);
    }
    const struct path_set *paths = graph->subject->paths;
    const struct event *event = profile_recording(paths->sites.profile)->events.items[path_context(paths, path)->event];
    if (flame_event_is(event->name, WAITING_EVENT_NAME))
        node = flame_label_wait(&graph->labeller, node, site_by_id(&paths->sites, path->leaf)->module);
    flame_tree_add(graph->tree, node, path->amount.weight);
    graph->tree->measure.samples += path->amount.samples;
}

struct sibling {
    uint64_t total;
    uint32_t node, rank_by_name;
};

static int widest_first(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->total != b->total ? compare_u64(b->total, a->total) : compare_u64(a->rank_by_name, b->rank_by_name);
}

static void place_nodes(struct flame_graph *graph)
{
    struct flame_node *nodes = graph->tree->nodes.items;
    graph->starts = xcalloc(graph->tree->nodes.count, sizeof *graph->starts);
    AUTO_VEC VEC(struct sibling) siblings = {0};
    for (size_t parent = 0; parent < graph->tree->nodes.count; parent++) {
        siblings.count = 0;
        for (uint32_t child = nodes[parent].first_child, rank = 0; child; child = nodes[child].next_sibling, rank++)
            vec_push(&siblings, (struct sibling){nodes[child].total, child, rank});
        vec_sort(&siblings, widest_first);

        uint32_t *link = &nodes[parent].first_child;
        uint64_t start = graph->starts[parent];
        vec_foreach (sibling, &siblings) {
            *link = sibling->node;
            link = &nodes[sibling->node].next_sibling;
            graph->starts[sibling->node] = start;
            start += sibling->total;
        }
        *link = FLAME_ROOT;
    }
}

static struct flame_choice choose_events(const struct flame_subject *subject, bool wants_wall_clock)
{
    const struct recording *recording = profile_recording(subject->paths->sites.profile);
    AUTO_FREE const char **names = xcalloc(recording->events.count, sizeof *names);
    vec_foreach (event, &recording->events)
        names[(*event)->index] = (*event)->name;
    struct flame_choice both, own = {subject->event->index, subject->event->index};
    bool has_both = wants_wall_clock && flame_find_wall_clock(names, recording->events.count, &both);
    return has_both && flame_choice_has(both, own.event) ? both : own;
}

struct flame_graph flame_graph_build(const struct flame_subject *subject, bool wants_wall_clock)
{
    struct flame_graph graph = {subject, flame_tree_new(), .comm_capture = find_comm_capture(subject->plan)};
    graph.choice = choose_events(subject, wants_wall_clock);
    graph.labeller.tree = graph.tree;
    graph.labels = xcalloc(subject->paths->sites.labels.count + 1, sizeof *graph.labels);
    vec_foreach (path, &subject->paths->paths)
        if (is_drawn(&graph, path))
            add_path(&graph, path);
    flame_tree_finish(graph.tree);
    place_nodes(&graph);
    return graph;
}

void flame_graph_free(struct flame_graph *graph)
{
    flame_labeller_free(&graph->labeller);
    flame_tree_free(graph->tree);
    free(graph->starts);
    free(graph->labels);
}

static uint32_t widest_of_name(const struct flame_graph *graph, uint32_t name, uint32_t widest)
{
    for (uint32_t index = 1; index < graph->tree->nodes.count; index++) {
        const struct flame_node *node = flame_graph_node(graph, index);
        if (node->depth >= FIRST_CODE_DEPTH && flame_node_has_name(graph->tree, node, name) &&
            (widest == FLAME_ROOT || node->total > flame_graph_node(graph, widest)->total))
            widest = index;
    }
    return widest;
}

/* A Python function has a name for each of its lines. */
uint32_t flame_graph_find(struct flame_graph *graph, const struct function *function)
{
    struct flame_label label = flame_label_code(&graph->labeller, function->module, function, 0, 0);
    uint32_t widest = widest_of_name(graph, label.name, FLAME_ROOT);
    const struct site_table *sites = &graph->subject->paths->sites;
    for (uint32_t id = 0; label.kind == FLAME_PYTHON && id < sites->labels.count; id++)
        if (site_by_id(sites, id)->function == function)
            widest = widest_of_name(graph, label_of_site(graph, id).name, widest);
    return widest;
}

static bool passes_through(struct flame_graph *graph, const struct path *path, const struct flame_node *node)
{
    if (node->depth >= FIRST_CODE_DEPTH + site_count(path))
        return false;
    for (; node->depth; node = flame_graph_node(graph, node->parent))
        if (!flame_node_has_name(graph->tree, node, label_at(graph, path, node->depth).name))
            return false;
    return true;
}

const struct site *flame_graph_site(struct flame_graph *graph, uint32_t node)
{
    const struct flame_node *target = flame_graph_node(graph, node);
    if (target->depth < FIRST_CODE_DEPTH)
        return NULL;
    const struct path_set *paths = graph->subject->paths;
    const struct path *heaviest = NULL;
    vec_foreach (path, &paths->paths)
        if ((!heaviest || path->amount.weight > heaviest->amount.weight) && is_drawn(graph, path) &&
            passes_through(graph, path, target))
            heaviest = path;
    if (!heaviest)
        return NULL;
    return site_by_id(&paths->sites, site_from_root(graph, heaviest, target->depth - FIRST_CODE_DEPTH));
}

static uint32_t child_named(const struct flame_tree *tree, uint32_t parent, const char *name)
{
    uint32_t child = tree->nodes.items[parent].first_child;
    while (child && strcmp(flame_node_name(tree, &tree->nodes.items[child]).bytes, name) != 0)
        child = tree->nodes.items[child].next_sibling;
    return child;
}

void flame_trail_record(struct flame_trail *trail, const struct flame_graph *graph, uint32_t node)
{
    AUTO_VEC VEC(const char *) names = {0};
    for (; node != FLAME_ROOT; node = flame_graph_node(graph, node)->parent)
        vec_push(&names, flame_node_name(graph->tree, flame_graph_node(graph, node)).bytes);
    trail->names.size = 0;
    for (; names.count; names.count--)
        output_bytes(&trail->names, *vec_last(&names), strlen(*vec_last(&names)) + 1);
}

uint32_t flame_trail_follow(const struct flame_trail *trail, const struct flame_graph *graph)
{
    uint32_t node = FLAME_ROOT;
    for (struct cursor in = cursor_over(trail->names.data, trail->names.size); cursor_left(&in);) {
        uint32_t child = child_named(graph->tree, node, cursor_string(&in));
        if (!child)
            break;
        node = child;
    }
    return node;
}

uint32_t flame_graph_ancestor(const struct flame_graph *graph, uint32_t node, uint32_t depth)
{
    while (flame_graph_node(graph, node)->depth > depth)
        node = flame_graph_node(graph, node)->parent;
    return node;
}
