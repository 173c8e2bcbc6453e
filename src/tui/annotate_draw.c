#include "tui/annotate_draw.h"

#include <inttypes.h>
#include <stdio.h>

#include "tui/dialog.h"
#include "tui/footnote.h"
#include "view/annotate/python.h"
#include "view/flame/plain_name.h"
#include "view/flame/short_name.h"

enum {
    FIGURE_WIDTH = 8,
    PERIOD_WIDTH = 13,
    JUMP_SOURCES_WIDTH = 3,
    LINE_NUMBER_WIDTH = 4,
};

enum glyph {
    GLYPH_NONE,
    GLYPH_RULE,
    GLYPH_TOP_CORNER,
    GLYPH_BOTTOM_CORNER,
    GLYPH_SHAFT,
    GLYPH_UP,
    GLYPH_DOWN,
    GLYPH_RIGHT,
    GLYPH_LEFT,
};

static const struct {
    const char *unicode, *ascii;
} glyphs[] = {
    [GLYPH_NONE] = {" ", " "},  [GLYPH_RULE] = {"│", "|"},          [GLYPH_TOP_CORNER] = {"┌", ","},
    [GLYPH_SHAFT] = {"─", "-"}, [GLYPH_BOTTOM_CORNER] = {"└", "`"}, [GLYPH_UP] = {"↑", "^"},
    [GLYPH_DOWN] = {"↓", "v"},  [GLYPH_RIGHT] = {"→", ">"},         [GLYPH_LEFT] = {"←", "<"},
};

struct painter {
    const struct listing *listing;
    const struct listing_style *style;
    const char *wanted;
    int figure_width, label_width, encoding_width;
    size_t arrow_start, arrow_end; /* lines; the end is NO_LINE if there is no arrow */
};

char heat_mark(double percent)
{
    enum style style = style_of_percent(percent);
    return style == STYLE_HOT ? '*' : style == STYLE_WARM ? '+' : ' ';
}

static void draw_glyph(struct pen *pen, enum style style, enum glyph glyph)
{
    pen_text(pen, style, terminal_has_unicode(pen->terminal) ? glyphs[glyph].unicode : glyphs[glyph].ascii);
}

/* Returns the highest percentage. */
static double draw_figures(const struct painter *painter, const struct annotation_line *line, struct pen *pen)
{
    const struct annotation *annotation = painter->listing->annotation;
    const struct annotation_style *style = &painter->style->shared;
    double highest = 0;
    for (size_t column = 0; column < annotation->columns.count; column++) {
        struct hits hits = line->hits ? line->hits[column] : (struct hits){0};
        double percent = annotation_percent(annotation, line, column, style->percent_type);
        enum style heat = style_of_percent(percent);
        if (!hits.samples && !hits.period)
            pen_field(pen, STYLE_PLAIN, "", painter->figure_width + 1);
        else if (style->shows_period || style->shows_samples)
            pen_printf(pen, heat, "%*" PRIu64 "%c", painter->figure_width,
                       style->shows_period ? hits.period : hits.samples, heat_mark(percent));
        else
            pen_printf(pen, heat, "%*.2f%c", painter->figure_width, percent, heat_mark(percent));
        highest = percent > highest ? percent : highest;
    }
    return highest;
}

static uint64_t position_of(const struct annotation_line *line, const struct listing_style *style)
{
    return style->shows_addresses || style->shows_objdump_text ? line->instruction->address : line->offset;
}

static bool shows_position(const struct annotation_line *line, const struct listing_style *style)
{
    return line->jump_sources || style->offsets == OFFSETS_OF_ALL || style->shows_addresses ||
           style->shows_objdump_text ||
           (style->offsets == OFFSETS_OF_CALLS_TOO && line->instruction->flow == FLOW_CALL);
}

static void draw_label(const struct painter *painter, const struct annotation_line *line, struct pen *pen)
{
    const struct listing_style *style = painter->style;
    if (style->shows_jump_sources && line->jump_sources)
        pen_printf(pen, STYLE_PLAIN, "%*u ", JUMP_SOURCES_WIDTH, line->jump_sources);
    else if (style->shows_jump_sources)
        pen_field(pen, STYLE_PLAIN, "", JUMP_SOURCES_WIDTH + 1);

    if (line->kind == LINE_INSTRUCTION && shows_position(line, style))
        pen_printf(pen, STYLE_ACCENT, "%*" PRIx64 ":", painter->label_width, position_of(line, style));
    else if (line->kind == LINE_PYTHON || (line->kind == LINE_SOURCE && style->shows_line_numbers))
        pen_printf(pen, STYLE_DIM, "%*u ", painter->label_width, line->line_number);
    else
        pen_field(pen, STYLE_PLAIN, "", painter->label_width + 1);
}

static void draw_arrow(const struct painter *painter, size_t index, struct pen *pen)
{
    size_t top = min_u64(painter->arrow_start, painter->arrow_end);
    size_t bottom = max_u64(painter->arrow_start, painter->arrow_end);
    enum glyph stem = GLYPH_NONE, tip = GLYPH_NONE;
    if (painter->arrow_end != NO_LINE && index >= top && index <= bottom) {
        stem = index == top ? GLYPH_TOP_CORNER : index == bottom ? GLYPH_BOTTOM_CORNER : GLYPH_RULE;
        if (stem != GLYPH_RULE)
            tip = index == painter->arrow_end ? GLYPH_RIGHT : GLYPH_SHAFT;
    }
    draw_glyph(pen, STYLE_ACCENT, stem);
    draw_glyph(pen, STYLE_ACCENT, tip);
}

static enum glyph glyph_of_flow(const struct annotation_line *line, size_t index)
{
    if (line->jump_line != NO_LINE)
        return line->jump_line > index ? GLYPH_DOWN : GLYPH_UP;
    enum instruction_flow flow = line->instruction->flow;
    return flow == FLOW_ONWARD ? GLYPH_NONE : flow == FLOW_RETURN ? GLYPH_LEFT : GLYPH_RIGHT;
}

static void draw_instruction(const struct painter *painter, size_t index, enum style text_style, struct pen *pen)
{
    const struct annotation_line *line = &painter->listing->annotation->lines.items[index];
    const struct annotation_style *style = &painter->style->shared;
    draw_glyph(pen, STYLE_ACCENT, glyph_of_flow(line, index));
    pen_text(pen, STYLE_PLAIN, " ");
    if (style->shows_encoding)
        pen_field(pen, STYLE_DIM, line->instruction->encoding, painter->encoding_width + 1);
    pen_text(pen, text_style, listing_line_text(line, painter->style));
    if (style->shows_locations && line->file)
        pen_printf(pen, STYLE_DIM, "  // %s:%u", annotation_shown_path(style, line->file), line->line_number);
}

static void draw_row(void *context, size_t row, struct pen *pen)
{
    const struct painter *painter = context;
    size_t index = painter->listing->rows.items[row];
    const struct annotation_line *line = &painter->listing->annotation->lines.items[index];
    bool matches = listing_line_matches(line, painter->style, painter->wanted);

    double percent = draw_figures(painter, line, pen);
    draw_glyph(pen, STYLE_DIM, GLYPH_RULE);
    draw_label(painter, line, pen);
    draw_arrow(painter, index, pen);
    if (line->kind == LINE_INSTRUCTION)
        draw_instruction(painter, index, matches ? STYLE_MATCH : style_of_percent(percent), pen);
    else if (line->kind == LINE_PYTHON)
        pen_text(pen, matches ? STYLE_MATCH : style_of_percent(percent), line->text);
    else
        pen_text(pen, matches ? STYLE_MATCH : line->kind == LINE_PLACE ? STYLE_ACCENT : STYLE_DIM, line->text);
}

static void measure(struct painter *painter)
{
    painter->figure_width = painter->style->shared.shows_period ? PERIOD_WIDTH : FIGURE_WIDTH;
    uint64_t last_position = 0;
    vec_foreach (line, &painter->listing->annotation->lines) {
        if (line->kind != LINE_INSTRUCTION)
            continue;
        last_position = max_u64(last_position, position_of(line, painter->style));
        if (painter->style->shared.shows_encoding)
            painter->encoding_width = (int)max_u64(painter->encoding_width, strlen(line->instruction->encoding));
    }
    painter->label_width = (int)max_u64(LINE_NUMBER_WIDTH, snprintf(NULL, 0, "%" PRIx64, last_position));
}

static void aim_arrow(struct painter *painter)
{
    painter->arrow_start = listing_selected(painter->listing);
    painter->arrow_end = NO_LINE;
    if (painter->style->hides_arrows || painter->arrow_start == NO_LINE)
        return;
    const struct annotation_line *line = &painter->listing->annotation->lines.items[painter->arrow_start];
    if (line->kind == LINE_INSTRUCTION)
        painter->arrow_end = line->jump_line;
}

static void draw_heading(const struct painter *painter, struct pen pen)
{
    const struct annotation *annotation = painter->listing->annotation;
    const struct annotation_style *style = &painter->style->shared;
    const char *unit = annotation_figure_title(style);
    for (size_t column = 0; column < annotation->columns.count; column++)
        pen_printf(&pen, STYLE_HEADING, "%*s ", painter->figure_width,
                   annotation->is_python ? python_column_title(column) : unit);
    draw_glyph(&pen, STYLE_HEADING, GLYPH_RULE);
    for (size_t column = 0; column < annotation->columns.count; column += annotation->is_python ? PYTHON_COLUMNS : 1)
        pen_printf(&pen, STYLE_HEADING, " %" PRIu64 " samples of %s,", annotation->sums.items[column].samples,
                   annotation->columns.items[column].name);
    pen_printf(&pen, STYLE_HEADING, " %s", percent_type_name(style->percent_type));
    pen_fill(&pen, STYLE_HEADING);
}

/* The parameters go first, or their namespaces would crowd out the name. */
static void write_title_name(struct output *title, const char *name, size_t room)
{
    CLEANUP(output_free) struct output plain = {0};
    plain_name_write(&plain, name, false);
    short_name_write(title, strlen(name) <= room ? name : output_string(&plain), room);
}

void listing_draw(struct listing *listing, struct terminal *terminal, const struct listing_style *style,
                  const char *wanted)
{
    const struct annotation *annotation = listing->annotation;
    struct painter painter = {listing, style, wanted};
    measure(&painter);
    aim_arrow(&painter);

    CLEANUP(output_free) struct output title = {0};
    write_title_name(&title, annotation->function->name, (size_t)terminal_area(terminal).width);
    output_printf(&title, "  %s", annotation->path);
    struct area area = frame_draw(terminal, output_string(&title));
    if (area.height < 1)
        return;
    draw_heading(&painter, pen_take_line(terminal, &area));
    for (size_t note = annotation->notes.count; note-- > 0 && !style->shared.hides_source;)
        footnote_draw(terminal, &area, STYLE_WARNING, annotation->notes.items[note]);
    list_draw(&listing->list, terminal, area, draw_row, &painter);
}
