#include "tui/flame.h"

#include <inttypes.h>

#include "tui/dialog.h"
#include "tui/flame_canvas.h"
#include "tui/flame_search.h"
#include "tui/footnote.h"

enum {
    WHEEL_STEP = 3,
    REFRESH_MS = 100,
    HELP_REMINDER_WIDTH = 12, /* what the status line may keep for itself */
};

static const struct key_help keys[] = {
    {"Up Down", "Select the caller, or the widest callee"},
    {"Left Right click", "Select another frame"},
    {"Tab Shift-Tab", "Next or previous sibling, however narrow"},
    {"PgUp PgDn wheel", "Move through a deep stack"},
    {"Home End", "Go to the root, or to the end of the stack"},
    {"Enter", "Zoom to the frame; so does a second click"},
    {"Backspace -", "Undo the last zoom"},
    {"/", "Search by regular expression"},
    {"n N", "Next or previous match, widest first"},
    {"a", "Annotate the function"},
    {"w", "Waiting time: the wall clock, or this event alone"},
    {"Esc", "Reset the zoom and the search, or else leave"},
    {"h ?", "This help"},
    {"q f", "Leave"},
    {0},
};

struct screen {
    struct terminal *terminal;
    struct flame_graph *graph;
    struct flame_canvas canvas;
    struct prompt prompt;
    struct flame_search search;
    bool shows_one_event;

    /* What the user chose. A live graph may lack those frames for a while, and then the canvas has their ancestors. */
    struct flame_trail zoom, selection;
    VEC(struct flame_trail) earlier_zooms;
};

static void forget_zooms(struct screen *screen)
{
    vec_foreach (zoom, &screen->earlier_zooms)
        flame_trail_free(zoom);
    vec_free(&screen->earlier_zooms);
    flame_trail_free(&screen->zoom);
}

static void screen_free(struct screen *screen)
{
    forget_zooms(screen);
    flame_trail_free(&screen->selection);
    flame_search_free(&screen->search);
    flame_canvas_free(&screen->canvas);
}

static void zoom_to(struct screen *screen, uint32_t node)
{
    screen->canvas.zoomed = node;
    flame_trail_record(&screen->zoom, screen->graph, node);
}

static const struct flame_node *selection(const struct screen *screen)
{
    return flame_graph_node(screen->graph, screen->canvas.selected);
}

static double share_of(const struct screen *screen, uint64_t weight)
{
    return percent_of(weight, flame_graph_node(screen->graph, FLAME_ROOT)->total);
}

static struct area draw_title(const struct screen *screen)
{
    const struct flame_subject *subject = screen->graph->subject;
    CLEANUP(output_free) struct output title = {0};
    output_printf(&title, "Flame graph: %" PRIu64 " samples of %s", screen->graph->tree->measure.samples,
                  flame_choice_is_wall_clock(screen->graph->choice) ? WALL_CLOCK_NAME : subject->event->name);
    if (subject->zoom && *subject->zoom)
        output_printf(&title, ", %s", subject->zoom);
    if (screen->canvas.matches)
        output_printf(&title, ", %.2f%% match /%s/", share_of(screen, screen->search.total), screen->prompt.text);
    if (subject->note && *subject->note)
        output_printf(&title, ", %s", subject->note);
    return frame_draw(screen->terminal, output_string(&title));
}

/* A name that is too long for the status line goes above it. */
static void draw_status(const struct screen *screen, struct area *area)
{
    const struct flame_node *node = selection(screen);
    const char *name = flame_node_name(screen->graph->tree, node).bytes;
    CLEANUP(output_free) struct output status = {0};
    output_printf(&status, "%.2f%% (self %.2f%%) ", share_of(screen, node->total), share_of(screen, node->self));
    if (node->kind != FLAME_NATIVE && node->depth)
        output_printf(&status, "%s ", flame_kind_names[node->kind]);
    if ((int)status.size + terminal_text_width(screen->terminal, name) + HELP_REMINDER_WIDTH <= area->width)
        output_text(&status, name);
    else
        footnote_draw(screen->terminal, area, STYLE_PLAIN, name);
    status_draw(screen->terminal, STYLE_BAR, output_string(&status));
}

static void draw_heading(const struct screen *screen, struct pen *pen)
{
    const struct flame_canvas *canvas = &screen->canvas;
    uint32_t end = (uint32_t)min_u64(canvas->top + (uint32_t)canvas->area.height, canvas->depth_count);
    if (end - canvas->top < canvas->depth_count)
        pen_printf(pen, STYLE_ACCENT, "Levels %u-%u of %u  ", canvas->top + 1, end, canvas->depth_count);
    flame_canvas_draw_legend(canvas, pen);
}

static void draw(void *context)
{
    struct screen *screen = context;
    const struct flame_subject *subject = screen->graph->subject;
    struct area area = draw_title(screen);
    draw_status(screen, &area);
    if (!plan_needs_stacks(subject->plan))
        footnote_draw(screen->terminal, &area, STYLE_WARNING, "This report has no call chains: record with -g.");
    else if (subject->paths->cut_samples)
        footnote_draw(screen->terminal, &area, STYLE_WARNING, "Some stacks were cut short: raise --max-stack.");
    if (area.height < 2)
        return;
    struct pen heading = pen_take_line(screen->terminal, &area);
    flame_canvas_draw(&screen->canvas, screen->terminal, area);
    draw_heading(screen, &heading);
}

/* Zooms out as far as it takes to show the node. */
static void select_node(struct screen *screen, uint32_t node)
{
    struct flame_canvas *canvas = &screen->canvas;
    uint32_t depth = (uint32_t)min_u64(flame_graph_node(screen->graph, node)->depth,
                                       flame_graph_node(screen->graph, canvas->zoomed)->depth);
    uint32_t own = flame_graph_ancestor(screen->graph, node, depth);
    uint32_t shown = flame_graph_ancestor(screen->graph, canvas->zoomed, depth);
    bool is_in_view = own == shown;
    while (own != shown) {
        own = flame_graph_node(screen->graph, own)->parent;
        shown = flame_graph_node(screen->graph, shown)->parent;
    }
    if (!is_in_view)
        zoom_to(screen, shown);
    canvas->selected = node;
}

static void move_up(struct screen *screen, uint32_t levels)
{
    uint32_t depth = selection(screen)->depth;
    screen->canvas.selected =
        flame_graph_ancestor(screen->graph, screen->canvas.selected, depth - (uint32_t)min_u64(depth, levels));
}

static void move_down(struct screen *screen, uint32_t levels)
{
    struct flame_canvas *canvas = &screen->canvas;
    for (; levels && selection(screen)->first_child; levels--) {
        uint32_t depth = selection(screen)->depth;
        bool is_above_zoom = depth < flame_graph_node(screen->graph, canvas->zoomed)->depth;
        canvas->selected = is_above_zoom ? flame_graph_ancestor(screen->graph, canvas->zoomed, depth + 1)
                                         : selection(screen)->first_child;
    }
}

static void move_to_sibling(struct screen *screen, bool is_backward)
{
    if (screen->canvas.selected == FLAME_ROOT)
        return;
    const struct flame_node *nodes = screen->graph->tree->nodes.items;
    uint32_t sibling = nodes[selection(screen)->parent].first_child;
    while (is_backward && nodes[sibling].next_sibling && nodes[sibling].next_sibling != screen->canvas.selected)
        sibling = nodes[sibling].next_sibling;
    select_node(screen, !is_backward && selection(screen)->next_sibling ? selection(screen)->next_sibling : sibling);
}

static void zoom_in(struct screen *screen)
{
    if (screen->canvas.zoomed == screen->canvas.selected)
        return;
    vec_push(&screen->earlier_zooms, screen->zoom);
    screen->zoom = (struct flame_trail){0};
    zoom_to(screen, screen->canvas.selected);
}

static void zoom_back(struct screen *screen)
{
    flame_trail_free(&screen->zoom);
    if (screen->earlier_zooms.count)
        screen->zoom = screen->earlier_zooms.items[--screen->earlier_zooms.count];
    screen->canvas.zoomed = flame_trail_follow(&screen->zoom, screen->graph);
    select_node(screen, screen->canvas.selected);
}

static void click(struct screen *screen, struct press press)
{
    const struct flame_box *box = flame_canvas_box_at(&screen->canvas, press.x, press.y);
    if (box && box->node == screen->canvas.selected)
        zoom_in(screen);
    else if (box)
        screen->canvas.selected = box->node;
}

static void apply_search(struct screen *screen)
{
    flame_search_run(&screen->search, screen->graph->tree, screen->prompt.text);
    screen->canvas.matches = screen->search.matches;
}

static void select_found(struct screen *screen, size_t rank)
{
    const struct flame_node *node = screen->search.found.items[rank].value;
    select_node(screen, (uint32_t)(node - screen->graph->tree->nodes.items));
}

static void move_to_match(struct screen *screen, bool is_backward)
{
    size_t count = screen->search.found.count, rank = 0;
    while (rank < count && screen->search.found.items[rank].value != selection(screen))
        rank++;
    if (count)
        select_found(screen, rank == count ? 0 : (rank + (is_backward ? count - 1 : 1)) % count);
}

static void search(struct screen *screen)
{
    struct prompt prompt = {"Search: "};
    if (!prompt_run(&prompt, screen->terminal, (struct backdrop){draw, screen}))
        return;
    screen->prompt = prompt;
    apply_search(screen);
    if (screen->search.found.count)
        select_found(screen, 0);
}

/* Whether there was anything to reset. */
static bool reset(struct screen *screen)
{
    bool was_set = screen->zoom.names.size || screen->canvas.matches;
    screen->canvas.zoomed = FLAME_ROOT;
    forget_zooms(screen);
    screen->prompt.text[0] = 0;
    apply_search(screen);
    return was_set;
}

static struct error *annotate(struct screen *screen)
{
    const struct flame_subject *subject = screen->graph->subject;
    if (!subject->annotate)
        return error_new("annotation is not available here");
    const struct site *site = flame_graph_site(screen->graph, screen->canvas.selected);
    if (!site)
        return error_new("only a function can be annotated");
    return subject->annotate(subject->annotate_context, screen->terminal, site, subject->event);
}

static void handle_movement(struct screen *screen, int key)
{
    uint32_t page = screen->canvas.area.height > 0 ? (uint32_t)screen->canvas.area.height : 1;
    const struct {
        int up, down;
        uint32_t levels;
    } strides[] = {
        {PRESS_UP, PRESS_DOWN, 1},
        {PRESS_WHEEL_UP, PRESS_WHEEL_DOWN, WHEEL_STEP},
        {PRESS_PAGE_UP, PRESS_PAGE_DOWN, page},
        {PRESS_HOME, PRESS_END, UINT32_MAX},
    };
    for (size_t i = 0; i < ARRAY_SIZE(strides); i++) {
        if (key == strides[i].up)
            move_up(screen, strides[i].levels);
        else if (key == strides[i].down)
            move_down(screen, strides[i].levels);
    }
    if (key == PRESS_LEFT || key == PRESS_RIGHT)
        select_node(screen, flame_canvas_neighbor(&screen->canvas, key == PRESS_LEFT));
    else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        move_to_sibling(screen, key == PRESS_BACK_TAB);
    else if (key == 'n' || key == 'N')
        move_to_match(screen, key == 'N');
}

static void rebuild(struct screen *screen)
{
    struct flame_graph *graph = screen->graph;
    if (screen->canvas.selected != flame_trail_follow(&screen->selection, graph))
        flame_trail_record(&screen->selection, graph, screen->canvas.selected);
    const struct flame_subject *subject = graph->subject;
    flame_graph_free(graph);
    *graph = flame_graph_build(subject, !screen->shows_one_event);
    screen->canvas.zoomed = flame_trail_follow(&screen->zoom, graph);
    select_node(screen, flame_trail_follow(&screen->selection, graph));
    apply_search(screen);
}

static void refresh(struct screen *screen, int key)
{
    const struct flame_subject *subject = screen->graph->subject;
    if (subject->refresh && subject->refresh(subject->refresh_context, key))
        rebuild(screen);
}

/* Whether the user stays. */
static bool handle(struct screen *screen, struct press press)
{
    struct backdrop backdrop = {draw, screen};
    switch (press.key) {
    case PRESS_ENTER:
    case '+':
        zoom_in(screen);
        break;
    case PRESS_BACKSPACE:
    case '-':
        zoom_back(screen);
        break;
    case PRESS_CLICK:
        click(screen, press);
        break;
    case '/':
        search(screen);
        break;
    case 'a':
        error_run(screen->terminal, backdrop, annotate(screen));
        break;
    case 'w':
        screen->shows_one_event = !screen->shows_one_event;
        rebuild(screen);
        break;
    case 'h':
    case '?':
    case PRESS_F1:
        help_run(screen->terminal, backdrop, "Flame graph keys", keys);
        break;
    case PRESS_ESCAPE:
        return reset(screen);
    case 'q':
    case 'f':
    case PRESS_QUIT:
        return false;
    default:
        handle_movement(screen, press.key);
        refresh(screen, press.key);
    }
    return true;
}

struct error *flame_screen_run(struct terminal *terminal, const struct flame_subject *subject)
{
    CLEANUP(flame_graph_free) struct flame_graph graph = flame_graph_build(subject, true);
    if (flame_tree_is_empty(graph.tree))
        return error_new("there are no samples of %s to draw", subject->event->name);

    CLEANUP(screen_free) struct screen screen = {terminal, &graph, {&graph}};
    if (subject->selected)
        screen.canvas.selected = flame_graph_find(&graph, subject->selected);
    do
        draw(&screen);
    while (handle(&screen, terminal_read(terminal, subject->refresh ? REFRESH_MS : WAIT_FOREVER)));
    return NULL;
}
