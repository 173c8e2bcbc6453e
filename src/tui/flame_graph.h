/* A report's paths as a flame tree whose siblings go from widest to narrowest, so that on a grid of cells those too
 * narrow to draw lie together. */
#pragma once

#include "tui/flame.h"
#include "view/flame/event_choice.h"
#include "view/flame/label.h"

struct flame_graph {
    const struct flame_subject *subject;
    struct flame_tree *tree;
    struct flame_choice choice;
    uint64_t *starts; /* by node: the weight that lies to its left */

    /* Private. */
    struct flame_labeller labeller;
    struct flame_label *labels; /* by site; of kind FLAME_THREAD until it is needed */
    size_t comm_capture;        /* its place among the captured values, or MAX_SORT_KEYS */
};

/* The wall clock is drawn only if the subject's event is a part of it. */
struct flame_graph flame_graph_build(const struct flame_subject *subject, bool wants_wall_clock);
void flame_graph_free(struct flame_graph *graph);

/* The widest node of the function, or FLAME_ROOT. */
uint32_t flame_graph_find(struct flame_graph *graph, const struct function *function);

/* What the node stands for in the heaviest path through it. NULL for the root and for a thread. */
const struct site *flame_graph_site(struct flame_graph *graph, uint32_t node);

/* The names on the way from the root to a node. They outlast the graph, and find the node again in a later one.
 * A zeroed one leads to the root. */
struct flame_trail {
    struct output names; /* each with its zero byte */
};

/* Replaces the trail. */
void flame_trail_record(struct flame_trail *trail, const struct flame_graph *graph, uint32_t node);

/* The node that it leads to, or else the last that there is on that way. */
uint32_t flame_trail_follow(const struct flame_trail *trail, const struct flame_graph *graph);

static inline void flame_trail_free(struct flame_trail *trail)
{
    output_free(&trail->names);
    *trail = (struct flame_trail){0};
}

/* The node's ancestor at that depth, or the node itself if it lies no deeper. */
uint32_t flame_graph_ancestor(const struct flame_graph *graph, uint32_t node, uint32_t depth);

static inline const struct flame_node *flame_graph_node(const struct flame_graph *graph, uint32_t node)
{
    return &graph->tree->nodes.items[node];
}
