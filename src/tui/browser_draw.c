/* The browser's title, headings, rows and status line. */
#include <inttypes.h>

#include "tui/browser_internal.h"
#include "view/report/print_tree.h"

enum {
    MARK_WIDTH = 2,
    GAP = 2,
    NARROWEST_CUT = 12, /* of a column */
};

static const char *const tips[] = {
    "Tip: a annotates the selected function, and f shows a flame graph",
    "Tip: sear record -F 100 samples less often, for less overhead",
    "Tip: sear annotate -M intel shows Intel's syntax",
    "Tip: / filters the rows as you type",
    "Tip: d zooms into a library and t into a thread; Left backs out",
    "Tip: r turns call chains round, between callers and callees",
    "Tip: H nests the rows by command, library and function",
    "Tip: sear report --stdio prints the same report as text",
};

struct painter {
    struct browser *browser;
    const struct columns *columns;
    int screen_width;
    struct output text;
};

static bool is_hierarchy(const struct painter *painter)
{
    return painter->columns->section->arrangement.level_count;
}

/* A long name must not push the later columns off the screen, and the last one needs no bound. */
static int shown_width(const struct painter *painter, const struct column *column)
{
    if (column == vec_last(&painter->columns->list) && !column->field.figure)
        return INT16_MAX;
    if (column->field.figure)
        return (int)column->width;
    bool is_function = column->field.key == plan_find_key(&painter->browser->plan, "symbol");
    return (int)min_u64(column->width, max_u64((uint64_t)painter->screen_width / (is_function ? 2 : 4), NARROWEST_CUT));
}

static void draw_heading(struct painter *painter, const struct column *column, struct pen *pen)
{
    painter->text.size = 0;
    column_print_heading(column, &painter->text);
    pen_field(pen, STYLE_HEADING, output_string(&painter->text), shown_width(painter, column));
    pen->x += GAP;
}

static void draw_headings(struct painter *painter, struct pen pen)
{
    pen.x += MARK_WIDTH - painter->browser->list.shift;
    const struct column *previous = NULL;
    vec_foreach (column, &painter->columns->list) {
        if (column->field.figure || !is_hierarchy(painter)) {
            draw_heading(painter, column, &pen);
            continue;
        }
        const char *joint = !previous ? "" : previous->field.level == column->field.level ? "+" : " / ";
        pen_printf(&pen, STYLE_HEADING, "%s%s", joint, column->heading + strspn(column->heading, " "));
        previous = column;
    }
}

static void draw_mark(const struct painter *painter, const struct node *node, struct pen *pen)
{
    bool can_unfold = outline_can_unfold(&painter->browser->outline, node);
    pen_field(pen, STYLE_PLAIN, "", (int)node->depth * LEVEL_INDENT);
    pen_field(pen, STYLE_ACCENT, !can_unfold ? "" : node->is_open ? "-" : "+", MARK_WIDTH);
}

static enum style style_of_cell(const struct painter *painter, const struct column *column, const struct entry *entry)
{
    const struct figure *figure = column->field.figure;
    if (!figure || !figure->is_percent)
        return STYLE_PLAIN;
    uint64_t total = painter->columns->section->members.items[0].total.weight;
    return style_of_percent(percent_of(figure_value(figure, entry->charges), total));
}

static void draw_entry(struct painter *painter, const struct node *node, struct pen *pen)
{
    vec_foreach (column, &painter->columns->list) {
        if (!node_has_column(node, column))
            continue;
        painter->text.size = 0;
        column_print_cell(painter->columns, column, node->entry, &painter->text);
        const char *text = output_string(&painter->text);
        if (column->field.figure || !is_hierarchy(painter)) {
            pen_field(pen, style_of_cell(painter, column, node->entry), text, shown_width(painter, column));
        } else {
            pen_text(pen, STYLE_PLAIN, text + strspn(text, " "));
        }
        pen_field(pen, STYLE_PLAIN, "", GAP);
    }
}

static void draw_call(struct painter *painter, const struct node *node, struct pen *pen)
{
    const struct graph_style *style = &painter->browser->plan.graph;
    double percent = percent_of(node->amount.weight, node->whole);
    if (node->has_figure && style->value == VALUE_PERCENT)
        pen_printf(pen, style_of_percent(percent), "%.2f%% ", percent);
    else if (node->has_figure)
        pen_printf(pen, style_of_percent(percent), "%" PRIu64 " ",
                   style->value == VALUE_COUNT ? node->amount.samples : node->amount.weight);
    painter->text.size = 0;
    call_tree_print_site(outline_site(&painter->browser->outline, node), style->grain, &painter->text);
    pen_text(pen, STYLE_PLAIN, output_string(&painter->text));
}

static void draw_row(void *context, size_t row, struct pen *pen)
{
    struct painter *painter = context;
    const struct node *node = rows_get(&painter->browser->outline.rows, row);
    draw_mark(painter, node, pen);
    (node->entry ? draw_entry : draw_call)(painter, node, pen);
}

static void write_section_title(const struct browser *browser, struct output *title)
{
    const struct report_section *section = browser->section;
    uint64_t samples = 0;
    vec_foreach (member, &section->members)
        samples += member->total.samples;
    output_printf(title, "Samples: %" PRIu64 " of '", samples);
    vec_foreach (member, &section->members)
        output_printf(title, "%s%s", member == section->members.items ? "" : ", ", member->event->name);
    output_char(title, '\'');
    if (browser->report.sections.count > 1)
        output_printf(title, " (%td/%zu)", section - browser->report.sections.items + 1,
                      browser->report.sections.count);
    if (browser->plan.graph.shape != GRAPH_NONE)
        output_text(title, browser->plan.graph.order == ORDER_CALLER ? ", callers first" : ", callees first");
}

static struct area draw_title(const struct browser *browser)
{
    CLEANUP(output_free) struct output title = {0};
    if (browser->section)
        write_section_title(browser, &title);
    else
        output_text(&title, browser->options.is_live ? "No samples yet" : "No samples");
    if (browser->note)
        output_printf(&title, ", %s", browser->note);
    return frame_draw(browser->terminal, output_string(&title));
}

static void draw_narrowing(const struct browser *browser, struct area *area)
{
    bool has_filter = *browser->filter.text && !browser->is_typing;
    if (!browser->zoom_count && !has_filter)
        return;
    struct pen pen = pen_take_line(browser->terminal, area);
    AUTO_FREE char *zoom = browser_describe_zoom(browser);
    if (has_filter)
        pen_printf(&pen, STYLE_ACCENT, "Filter: %s  ", browser->filter.text);
    if (browser->zoom_count)
        pen_printf(&pen, STYLE_ACCENT, "Zoom: %s  ", zoom);
    pen_text(&pen, STYLE_DIM, "(Left backs out)");
}

static void draw_status(struct browser *browser)
{
    for (char *warning; (warning = terminal_take_warning(browser->terminal)); free(warning))
        browser_warn(browser, warning);
    size_t count = browser->warnings.count + (browser->truncation != NULL);
    if (browser->is_typing) {
        prompt_draw(&browser->filter, browser->terminal);
    } else if (browser->message) {
        status_draw(browser->terminal, STYLE_WARNING, browser->message);
    } else if (count > browser->warnings_read) {
        const char *warning = browser->warnings.count ? *vec_last(&browser->warnings) : browser->truncation;
        AUTO_FREE char *text = xasprintf("(w: %zu) %.*s", count, (int)strcspn(warning, "\n"), warning);
        status_draw(browser->terminal, STYLE_WARNING, text);
    } else {
        status_draw(browser->terminal, STYLE_BAR, tips[browser->tip % ARRAY_SIZE(tips)]);
    }
}

void browser_draw(struct browser *browser)
{
    struct area area = draw_title(browser);
    draw_narrowing(browser, &area);
    if (browser->section) {
        struct painter painter = {browser, &browser->outline.columns, area.width};
        draw_headings(&painter, pen_take_line(browser->terminal, &area));
        list_draw(&browser->list, browser->terminal, area, draw_row, &painter);
        output_free(&painter.text);
    }
    if (!browser->list.count) {
        struct pen pen = pen_at(browser->terminal, area, 0);
        pen_text(&pen, STYLE_DIM, browser->section ? "  No row matches." : "");
    }
    draw_status(browser);
}

static void draw_backdrop(void *browser)
{
    browser_draw(browser);
}

struct backdrop browser_backdrop(struct browser *browser)
{
    return (struct backdrop){draw_backdrop, browser};
}
