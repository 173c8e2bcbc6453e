#include "view/annotate/print.h"

#include <inttypes.h>

#include "view/annotate/line_summary.h"
#include "view/annotate/python.h"
#include "view/report/color.h"

#define NOTABLE_PERCENT 0.5

enum {
    FIGURE_WIDTH = 8,
    PERIOD_WIDTH = 12,
    ENCODING_WIDTH = 23
};

/* It is made in memory, where the colours are safe from the terminal's guard. */
struct page {
    const struct annotation *annotation;
    const struct annotation_style *style;
    bool is_colored;
    int figures_width;
    const struct annotation_line *located; /* the last line whose place in the source was printed */
    struct output text;
};

static int hex_digits(uint64_t value)
{
    int digits = 1;
    while (value >>= 4)
        digits++;
    return digits;
}

static double share_of_line(const struct page *page, const struct annotation_line *line, size_t column)
{
    return annotation_percent(page->annotation, line, column, page->style->percent_type);
}

static bool is_notable(const struct page *page, const struct annotation_line *line)
{
    for (size_t column = 0; column < page->annotation->columns.count; column++)
        if (share_of_line(page, line, column) > NOTABLE_PERCENT)
            return true;
    return false;
}

static void print_figure(struct page *page, const struct annotation_line *line, size_t column, bool as_percent)
{
    double percent = share_of_line(page, line, column);
    bool is_colored = page->is_colored && color_begin(percent, &page->text);
    if (as_percent || !(page->style->shows_period || page->style->shows_samples))
        output_printf(&page->text, "%*.2f", FIGURE_WIDTH - 1, percent);
    else if (page->style->shows_period)
        output_unsigned(&page->text, line->hits[column].period, PERIOD_WIDTH - 1);
    else
        output_unsigned(&page->text, line->hits[column].samples, FIGURE_WIDTH - 1);
    if (is_colored)
        color_end(&page->text);
}

static void print_figures(struct page *page, const struct annotation_line *line, bool as_percent)
{
    for (size_t column = 0; column < page->annotation->columns.count; column++) {
        output_char(&page->text, ' ');
        print_figure(page, line, column, as_percent);
    }
}

static void print_summary(struct page *page)
{
    CLEANUP(line_summary_free) struct line_summary summary = line_summary_make(page->annotation);
    output_printf(&page->text, "\nSorted summary for file %s\n----------------------------------------------\n\n",
                  page->annotation->path);
    vec_foreach (line, &summary.lines) {
        if (is_notable(page, line)) {
            print_figures(page, line, true);
            output_printf(&page->text, " %s:%" PRIu32 "\n", annotation_shown_path(page->style, line->file),
                          line->line_number);
        }
    }
}

static void print_percent_type(struct page *page)
{
    const char *name = percent_type_name(page->style->percent_type), *dash = strchr(name, '-');
    output_printf(&page->text, "percent: %.*s %s", (int)(dash - name), name, dash + 1);
}

static void print_encoding(struct page *page, const struct annotation_line *line)
{
    if (page->style->shows_encoding)
        output_printf(&page->text, "%-*s ", ENCODING_WIDTH, line->instruction->encoding);
}

static void print_location(struct page *page, const struct annotation_line *line)
{
    const struct annotation_line *last = page->located;
    if (!page->style->shows_locations || !line->file || !is_notable(page, line) ||
        (last && last->file == line->file && last->line_number == line->line_number))
        return;
    output_printf(&page->text, " // %s:%" PRIu32, annotation_shown_path(page->style, line->file), line->line_number);
    page->located = line;
}

static void print_full_heading(struct page *page, const struct hot_section *section)
{
    const struct annotation *annotation = page->annotation;
    struct output *text = &page->text;
    size_t start = text->size;
    output_printf(text, " %-*s|\tSource code & Disassembly of %s for %s (%" PRIu64 " samples, ", page->figures_width,
                  annotation_figure_title(page->style), annotation_shown_path(page->style, annotation->path),
                  section->title, annotation->sums.items[0].samples);
    print_percent_type(page);
    output_text(text, ")\n");
    output_repeat(text, '-', (long)(text->size - start) + 4);
    output_printf(text, "\n%*s : 0    0x%" PRIx64 " <%s>:\n", page->figures_width, "", annotation->start,
                  annotation->function->name);
}

static void print_full_line(struct page *page, const struct annotation_line *line)
{
    struct output *text = &page->text;
    if (line->kind == LINE_SOURCE) {
        output_printf(text, "%*s : %-4" PRIu32 " %s\n", page->figures_width, "", line->line_number, line->text);
    } else if (line->kind == LINE_PLACE) {
        output_printf(text, "%*s :      // %s\n", page->figures_width, "", line->text);
    } else {
        print_figures(page, line, false);
        int width = hex_digits(page->annotation->start + page->annotation->function->size);
        output_printf(text, " :   %*" PRIx64 ":   ", width, line->instruction->address);
        print_encoding(page, line);
        output_text(text, line->instruction->text);
        print_location(page, line);
        output_char(text, '\n');
    }
}

static int label_width(const struct page *page)
{
    return hex_digits(page->annotation->function->size) + (int)strlen(" : ");
}

static void print_compact_heading(struct page *page, const struct hot_section *section)
{
    const struct annotation *annotation = page->annotation;
    struct output *text = &page->text;
    struct hits total = {0};
    vec_foreach (column, &annotation->columns)
        hits_add(&total, column->total);
    const char *unit = " KMG";
    while (total.samples > 1000 && unit[1]) {
        total.samples /= 1000;
        unit++;
    }
    output_printf(text, "Samples: %" PRIu64 "%c of event%s '%s', ", total.samples, *unit,
                  annotation->columns.count > 1 ? "s" : "", section->title);
    if (section->first_event->attr.freq)
        output_printf(text, "%" PRIu64 " Hz, ", (uint64_t)section->first_event->attr.sample_freq);
    output_printf(text, "Event count (approx.): %" PRIu64 ", [", total.period);
    print_percent_type(page);
    output_printf(text, "]\n%s() %s\n%-*s0x%" PRIx64 " <%s>:\n", annotation->function->name, annotation->path,
                  page->figures_width + label_width(page), annotation_figure_title(page->style), annotation->start,
                  annotation->function->name);
}

static const char *arrow_of(const struct annotation *annotation, const struct annotation_line *line)
{
    if (line->jump_line != NO_LINE)
        return &annotation->lines.items[line->jump_line] > line ? "↓" : "↑";
    return line->instruction->flow == FLOW_ONWARD ? " " : line->instruction->flow == FLOW_RETURN ? "←" : "→";
}

static void print_compact_line(struct page *page, const struct annotation_line *line)
{
    struct output *text = &page->text;
    if (line->kind != LINE_INSTRUCTION) {
        output_printf(text, "%*s%s%s\n", page->figures_width + label_width(page), "",
                      line->kind == LINE_PLACE ? "// " : "", line->text);
        return;
    }
    bool is_sampled = annotation_has_samples(page->annotation, line);
    output_repeat(text, ' ', is_sampled ? 0 : page->figures_width);
    for (size_t column = 0; is_sampled && column < page->annotation->columns.count; column++) {
        print_figure(page, line, column, false);
        output_char(text, ' ');
    }
    if (line->jump_sources)
        output_printf(text, "%*" PRIx64 ": ", label_width(page) - 2, line->offset);
    else
        output_repeat(text, ' ', label_width(page));
    print_encoding(page, line);
    output_printf(text, "%s %s\n", arrow_of(page->annotation, line), line->text);
}

/* There is one form for Python, which has no instructions to shorten. */
static void print_python(struct page *page, const struct hot_section *section)
{
    const struct annotation *annotation = page->annotation;
    struct output *text = &page->text;
    output_printf(text, "%s in %s for %s (%" PRIu64 " samples, ", annotation->function->name, annotation->path,
                  section->title, annotation->sums.items[0].samples);
    print_percent_type(page);
    output_text(text, ")\n");
    for (size_t column = 0; column < annotation->columns.count; column++)
        output_padded(text, python_column_title(column), page->figures_width / (int)annotation->columns.count);
    output_text(text, " :  Line\n");
    vec_foreach (line, &annotation->lines) {
        if (annotation_has_samples(annotation, line))
            print_figures(page, line, false);
        else
            output_repeat(text, ' ', page->figures_width);
        output_printf(text, " : %5" PRIu32 "  %s\n", line->line_number, page->style->hides_source ? "" : line->text);
    }
    output_char(text, '\n');
}

static void print_machine_code(struct page *page, const struct hot_section *section, bool is_compact)
{
    (is_compact ? print_compact_heading : print_full_heading)(page, section);
    vec_foreach (line, &page->annotation->lines)
        if (line->kind == LINE_INSTRUCTION || !page->style->hides_source)
            (is_compact ? print_compact_line : print_full_line)(page, line);
}

void annotation_print(const struct annotation_printer *printer, const struct annotation *annotation,
                      const struct hot_section *section)
{
    struct page page = {annotation, printer->style, printer->is_colored};
    page.figures_width = (page.style->shows_period ? PERIOD_WIDTH : FIGURE_WIDTH) * (int)annotation->columns.count;
    if (page.style->shows_locations)
        print_summary(&page);
    if (annotation->is_python)
        print_python(&page, section);
    else
        print_machine_code(&page, section, printer->is_compact);
    color_deliver(page.text.data, page.text.size, printer->out);
    output_free(&page.text);
}
