#include "tui/flame_canvas.h"

#include "view/flame/short_name.h"

/* Without colour, the filling after a name tells the kind. */
static const struct {
    enum style style;
    const char *filling;
} looks[FLAME_KIND_COUNT] = {
    [FLAME_THREAD] = {STYLE_BLOCK_GREY, "#"},    [FLAME_NATIVE] = {STYLE_BLOCK_ORANGE, "-"},
    [FLAME_INLINED] = {STYLE_BLOCK_YELLOW, "."}, [FLAME_JIT] = {STYLE_BLOCK_GREEN, "~"},
    [FLAME_KERNEL] = {STYLE_BLOCK_BLUE, "="},    [FLAME_UNNAMED] = {STYLE_BLOCK_GREY, "?"},
    [FLAME_TRUNCATED] = {STYLE_BLOCK_RED, "!"},  [FLAME_PYTHON] = {STYLE_BLOCK_MINT, "+"},
    [FLAME_BLOCKED] = {STYLE_BLOCK_INDIGO, "_"}, [FLAME_RUNNABLE] = {STYLE_BLOCK_PINK, ">"},
};

void flame_canvas_free(struct flame_canvas *canvas)
{
    vec_free(&canvas->boxes);
}

static int column_of(const struct flame_canvas *canvas, uint64_t position)
{
    uint64_t total = flame_graph_node(canvas->graph, canvas->zoomed)->total;
    uint64_t offset = min_u64(position - canvas->graph->starts[canvas->zoomed], total);
    return (int)((double)offset / (double)total * canvas->area.width + 0.5);
}

static struct flame_box box_of(const struct flame_canvas *canvas, uint32_t index)
{
    const struct flame_node *node = flame_graph_node(canvas->graph, index);
    if (node->depth <= flame_graph_node(canvas->graph, canvas->zoomed)->depth)
        return (struct flame_box){index, node->depth, 0, canvas->area.width};
    int x = column_of(canvas, canvas->graph->starts[index]);
    return (struct flame_box){index, node->depth, x, column_of(canvas, canvas->graph->starts[index] + node->total) - x};
}

static void add_box(struct flame_canvas *canvas, struct flame_box box)
{
    vec_push(&canvas->boxes, box);
    canvas->depth_count = (uint32_t)max_u64(canvas->depth_count, box.depth + 1);
}

static void lay_out(struct flame_canvas *canvas)
{
    const struct flame_tree *tree = canvas->graph->tree;
    const struct flame_node *zoomed = &tree->nodes.items[canvas->zoomed];
    canvas->boxes.count = 0;
    canvas->depth_count = tree->nodes.items[canvas->selected].depth + 1;
    for (uint32_t node = canvas->zoomed; node != FLAME_ROOT; node = tree->nodes.items[node].parent)
        add_box(canvas, box_of(canvas, node));
    add_box(canvas, box_of(canvas, FLAME_ROOT));

    /* Rounding would give a whole cell to some of the frames that are far narrower. */
    uint64_t least_total = zoomed->total / (2 * (uint64_t)canvas->area.width);
    for (uint32_t node = zoomed->first_child; tree->nodes.items[node].depth > zoomed->depth;) {
        struct flame_box box = box_of(canvas, node);
        bool is_visible = box.width > 0 && tree->nodes.items[node].total >= least_total;
        if (is_visible)
            add_box(canvas, box);
        node = is_visible ? flame_tree_next(tree, node) : flame_tree_skip(tree, node);
    }
}

static void scroll(struct flame_canvas *canvas)
{
    uint32_t height = (uint32_t)canvas->area.height, depth = flame_graph_node(canvas->graph, canvas->selected)->depth;
    uint32_t margin = height / 4;
    if (depth + margin >= canvas->top + height)
        canvas->top = depth + margin + 1 - height;
    canvas->top = (uint32_t)min_u64(canvas->top, depth - min_u64(depth, margin));
    canvas->top = (uint32_t)min_u64(canvas->top, canvas->depth_count - min_u64(canvas->depth_count, height));
}

static void draw_name(struct pen *pen, enum style style, const char *name)
{
    CLEANUP(output_free) struct output shortened = {0};
    short_name_write(&shortened, name, (size_t)(pen->right - pen->x));
    pen_abridged(pen, style, output_string(&shortened));
}

/* From the pen's place to its right edge. */
static void draw_frame(struct pen pen, enum style style, enum flame_kind kind, const char *name)
{
    bool has_color = terminal_has_color(pen.terminal);
    const char *edge = has_color && terminal_has_unicode(pen.terminal) ? "▏" : "|";
    pen_text(&pen, style, style == STYLE_SELECTED ? ">" : edge);
    struct pen writer = pen;
    writer.right -= !has_color;
    while (pen.x < pen.right)
        pen_text(&pen, style, has_color ? " " : looks[kind].filling);
    if (writer.x < writer.right)
        draw_name(&writer, style, name);
}

static void draw_box(const struct flame_canvas *canvas, struct terminal *terminal, struct flame_box box)
{
    if (box.depth < canvas->top || box.depth - canvas->top >= (uint32_t)canvas->area.height)
        return;
    const struct flame_node *node = flame_graph_node(canvas->graph, box.node);
    struct area area = {canvas->area.x + box.x, canvas->area.y, box.width, canvas->area.height};
    enum style style = canvas->matches && canvas->matches[node->name] ? STYLE_MATCH : looks[node->kind].style;
    draw_frame(pen_at(terminal, area, (int)(box.depth - canvas->top)),
               box.node == canvas->selected ? STYLE_SELECTED : style, node->kind,
               flame_node_name(canvas->graph->tree, node).bytes);
}

static void draw_narrow_selection(const struct flame_canvas *canvas, struct terminal *terminal)
{
    for (uint32_t node = canvas->selected; node; node = flame_graph_node(canvas->graph, node)->parent) {
        struct flame_box box = box_of(canvas, node);
        if (box.width > 1)
            return;
        box.x -= box.x >= canvas->area.width;
        box.width = 1;
        draw_box(canvas, terminal, box);
    }
}

void flame_canvas_draw(struct flame_canvas *canvas, struct terminal *terminal, struct area area)
{
    canvas->area = area;
    if (area.width <= 0 || area.height <= 0)
        return;
    lay_out(canvas);
    scroll(canvas);
    vec_foreach (box, &canvas->boxes)
        draw_box(canvas, terminal, *box);
    draw_narrow_selection(canvas, terminal);
}

void flame_canvas_draw_legend(const struct flame_canvas *canvas, struct pen *pen)
{
    bool occurs[FLAME_KIND_COUNT] = {0};
    vec_foreach (box, &canvas->boxes)
        occurs[flame_graph_node(canvas->graph, box->node)->kind] = true;
    for (size_t kind = 0; kind < FLAME_KIND_COUNT; kind++) {
        if (!occurs[kind])
            continue;
        pen_text(pen, looks[kind].style, terminal_has_color(pen->terminal) ? " " : looks[kind].filling);
        pen_printf(pen, STYLE_PLAIN, " %s  ", flame_kind_names[kind]);
    }
}

const struct flame_box *flame_canvas_box_at(const struct flame_canvas *canvas, int x, int y)
{
    int column = x - canvas->area.x, line = y - canvas->area.y;
    if (line < 0 || line >= canvas->area.height)
        return NULL;
    vec_foreach (box, &canvas->boxes)
        if (box->depth == canvas->top + (uint32_t)line && column >= box->x && column < box->x + box->width)
            return box;
    return NULL;
}

uint32_t flame_canvas_neighbor(const struct flame_canvas *canvas, bool is_leftward)
{
    const uint64_t *starts = canvas->graph->starts;
    uint32_t depth = flame_graph_node(canvas->graph, canvas->selected)->depth, leftward = canvas->selected;
    vec_foreach (box, &canvas->boxes) {
        if (box->depth != depth)
            continue;
        if (starts[box->node] < starts[canvas->selected])
            leftward = box->node;
        else if (!is_leftward && box->node != canvas->selected)
            return box->node;
    }
    return is_leftward ? leftward : canvas->selected;
}
