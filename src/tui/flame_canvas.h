/* A flame graph on a grid of cells: the root at the top, and a line for each depth. */
#pragma once

#include "tui/flame_graph.h"

struct flame_box {
    uint32_t node, depth;
    int x, width;
};

/* Set the graph and zero the rest. */
struct flame_canvas {
    const struct flame_graph *graph;
    uint32_t zoomed;     /* it and its ancestors take the whole width */
    uint32_t selected;   /* one of those or a descendant. It gets a cell however narrow it is */
    const bool *matches; /* by name; NULL without a search */

    /* Of the last draw. */
    VEC(struct flame_box) boxes; /* of all depths; those of one depth are in order from the left */
    uint32_t top;                /* the first depth in view */
    uint32_t depth_count;
    struct area area;
};

void flame_canvas_free(struct flame_canvas *canvas);

/* Scrolls so that the selection is in view. */
void flame_canvas_draw(struct flame_canvas *canvas, struct terminal *terminal, struct area area);

/* The kinds that occur among the boxes, each as it is drawn. */
void flame_canvas_draw_legend(const struct flame_canvas *canvas, struct pen *pen);

/* The box that was drawn at that cell of the terminal, or NULL. */
const struct flame_box *flame_canvas_box_at(const struct flame_canvas *canvas, int x, int y);

/* The node drawn next to the selection at its depth, or the selection if there is none. */
uint32_t flame_canvas_neighbor(const struct flame_canvas *canvas, bool is_leftward);
