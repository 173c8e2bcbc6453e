#include "view/diff/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "view/diff/remarks.h"
#include "view/report/color.h"
#include "view/report/keys/cells.h"

/* One figure of one row, on its way to being printed. */
struct figure_cell {
    const struct diff_table *table;
    const struct diff_row *row;
    size_t side;
    bool is_separated;
    bool is_left_aligned;
    struct output text; /* left empty where there is nothing to show */
    double emphasis;    /* a percentage that decides the colour */
};

struct figure_kind {
    const char *heading;
    size_t width;
    void (*write)(struct figure_cell *cell);
};

struct figure_column {
    const struct figure_kind *kind;
    size_t side, width;
    char heading[48];
};

struct printer {
    const struct diff_table *table;
    const struct diff_style *style;
    VEC(struct figure_column) figures;
    struct columns keys;
    struct output line;
};

static const struct diff_value *value_of(const struct figure_cell *cell)
{
    return &cell->row->values[cell->side];
}

static void write_baseline(struct figure_cell *cell)
{
    cell->emphasis = percent_of(value_of(cell)->weight, cell->table->shown_baseline);
    if (value_of(cell)->is_present)
        output_printf(&cell->text, cell->is_separated ? "%.2f" : "%.2f%%", cell->emphasis);
}

static void write_period(struct figure_cell *cell)
{
    if (!cell->side || value_of(cell)->is_present)
        output_unsigned(&cell->text, value_of(cell)->weight, 0);
}

static void write_delta(struct figure_cell *cell)
{
    if (!diff_has_delta(cell->row, cell->side))
        return;
    double delta = diff_delta(cell->table, cell->row, cell->side);
    bool is_doubtful = cell->table->options->judges && !verdict_is_change(value_of(cell)->judgement.verdict);
    cell->emphasis = is_doubtful ? 0 : fabs(delta);
    output_printf(&cell->text, "%+.2f%%", delta);
}

/* A ratio or a weighted difference. */
static void write_quotient(struct figure_cell *cell)
{
    if (!value_of(cell)->is_present)
        return;
    cell->emphasis = fabs(diff_computed(cell->table, cell->row, cell->side));
    if (!cell->row->values[0].is_present) {
        output_text(&cell->text, "N/A");
        return;
    }
    cell->is_left_aligned = true;
    if (cell->table->options->method == DIFF_RATIO)
        output_printf(&cell->text, "%14.6f", cell->emphasis);
    else
        output_signed(&cell->text, diff_weighted(cell->table, cell->row, cell->side), 14);
}

static void write_formula(struct figure_cell *cell)
{
    const struct diff_options *options = cell->table->options;
    const struct diff_side *sides = cell->table->sides.items;
    uint64_t before = cell->row->values[0].weight, after = value_of(cell)->weight;
    if (!value_of(cell)->is_present)
        return;
    if (options->method == DIFF_RATIO)
        output_printf(&cell->text, "%" PRIu64 " / %" PRIu64, after, before);
    else if (options->method == DIFF_WEIGHTED)
        output_printf(&cell->text, "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")", after,
                      options->data_factor, before, options->baseline_factor);
    else
        output_printf(&cell->text, "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")", after,
                      sides[cell->side].total, before, cell->table->shown_baseline);
}

static bool is_judged(const struct figure_cell *cell)
{
    return cell->table->sides.items[cell->side].section &&
           (value_of(cell)->is_present || cell->row->values[0].is_present);
}

static bool is_measured(const struct figure_cell *cell)
{
    return is_judged(cell) && value_of(cell)->judgement.verdict != VERDICT_UNMATCHED;
}

static void write_interval(struct figure_cell *cell)
{
    double delta = diff_delta(cell->table, cell->row, cell->side), margin = 100 * value_of(cell)->judgement.margin;
    if (is_measured(cell))
        output_printf(&cell->text, "%+.2f%%..%+.2f%%", fmax(delta - margin, -100), fmin(delta + margin, 100));
}

/* Only for a change: the ratio of two small counts would be read as a finding. */
static void write_cost(struct figure_cell *cell)
{
    const struct judgement *judgement = &value_of(cell)->judgement;
    if (!is_measured(cell) || (!verdict_is_change(judgement->verdict) && judgement->verdict != VERDICT_UNSTEADY))
        return;
    if (isinf(judgement->ratio) || !value_of(cell)->is_present)
        output_text(&cell->text, value_of(cell)->is_present ? "new" : "gone");
    else
        output_printf(&cell->text, "%+.0f%%", 100 * (judgement->ratio - 1));
}

static void write_verdict(struct figure_cell *cell)
{
    enum verdict verdict = value_of(cell)->judgement.verdict;
    cell->emphasis = verdict == VERDICT_MORE ? 100 : verdict == VERDICT_LESS;
    if (is_judged(cell))
        output_text(&cell->text, verdict_names[verdict]);
}

static const struct figure_kind baseline_kind = {"Baseline", 8, write_baseline};
static const struct figure_kind base_period_kind = {"Base period", 14, write_period};
static const struct figure_kind period_kind = {"Period", 14, write_period};
static const struct figure_kind formula_kind = {"Formula", 70, write_formula};
static const struct figure_kind judgement_kinds[] = {
    {"Interval of Delta", 18, write_interval}, {"Cost", 7, write_cost}, {"Verdict", 9, write_verdict}};
static const struct figure_kind method_kinds[] = {
    [DIFF_DELTA] = {"Delta", 7, write_delta},
    [DIFF_DELTA_ABS] = {"Delta Abs", 7, write_delta},
    [DIFF_RATIO] = {"Ratio", 14, write_quotient},
    [DIFF_WEIGHTED] = {"Weighted diff", 14, write_quotient},
};

static void add_figure(struct printer *printer, const struct figure_kind *kind, size_t side)
{
    struct figure_column column = {kind, side};
    if (printer->table->sides.count > 2)
        snprintf(column.heading, sizeof column.heading, "%s/%zu", kind->heading, side);
    else
        snprintf(column.heading, sizeof column.heading, "%s", kind->heading);
    column.width = max_u64(kind->width, strlen(column.heading));
    vec_push(&printer->figures, column);
}

static void lay_out_figures(struct printer *printer)
{
    const struct diff_options *options = printer->table->options;
    for (size_t side = 0; side < printer->table->sides.count; side++) {
        add_figure(printer, side ? &method_kinds[options->method] : &baseline_kind, side);
        for (size_t i = 0; side && options->judges && i < ARRAY_SIZE(judgement_kinds); i++)
            add_figure(printer, &judgement_kinds[i], side);
        if (side && printer->style->with_formula)
            add_figure(printer, &formula_kind, side);
        if (printer->style->with_periods)
            add_figure(printer, side ? &period_kind : &base_period_kind, side);
    }
}

/* The baseline's section with only its keys for columns, as wide as the rows of all recordings need. */
static struct report_section section_of_keys(const struct diff_table *table)
{
    const struct report_section *baseline = table->sides.items[0].section;
    struct report_section section = {.members = baseline->members};
    struct field_list *shown = &section.arrangement.shown;
    for (size_t i = 0; i < baseline->arrangement.shown.count; i++) {
        struct field field = baseline->arrangement.shown.items[i];
        if (field.figure || text_equals(table->baseline->plan->order.keys[field.key]->name, "ipc_null"))
            continue;
        shown->items[shown->count++] = field;
        const struct cell_format *format = table->baseline->plan->order.keys[field.key]->format;
        for (size_t row = 0; format->width && row < table->rows.count; row++)
            section.widths[field.key] =
                max_u64(section.widths[field.key], format->width(&table->rows.items[row].entry->cells[field.key]));
    }
    return section;
}

static void print_figure(struct printer *printer, const struct figure_column *column, const struct diff_row *row)
{
    const struct column_style *style = &printer->style->columns;
    struct figure_cell cell = {printer->table, row, column->side, style->separator != NULL, style->separator != NULL};
    column->kind->write(&cell);
    bool is_colored = style->is_colored && !style->separator && color_begin(cell.emphasis, &printer->line);
    output_padded(&printer->line, output_string(&cell.text),
                  cell.is_left_aligned ? -(int)column->width : (int)column->width);
    if (is_colored)
        color_end(&printer->line);
    output_free(&cell.text);
}

/* Under perf's flags it goes by the first of its addresses, as in perf. */
static void print_key(struct printer *printer, const struct column *column, const struct diff_row *row)
{
    size_t key = column->field.key, start = printer->line.size;
    if (!printer->table->options->judges || !diff_is_unnamed_code(row) ||
        !text_equals(printer->table->baseline->plan->order.keys[key]->name, "symbol")) {
        column_print_cell(&printer->keys, column, row->entry, &printer->line);
        return;
    }
    print_level(&row->entry->cells[key], &printer->line);
    output_text(&printer->line, "[unnamed code]");
    if (column->is_padded)
        output_repeat(&printer->line, ' ', (long)column->width - (long)(printer->line.size - start));
}

static void print_row(struct printer *printer, const struct diff_row *row, struct output *out)
{
    printer->line.size = 0;
    vec_foreach (column, &printer->figures) {
        if (column != printer->figures.items || !printer->style->columns.separator)
            output_text(&printer->line, columns_gap(&printer->keys));
        print_figure(printer, column, row);
    }
    vec_foreach (column, &printer->keys.list) {
        output_text(&printer->line, columns_gap(&printer->keys));
        print_key(printer, column, row);
    }
    output_char(&printer->line, '\n');
    color_deliver(printer->line.data, printer->line.size, out);
}

static void print_headings(const struct printer *printer, struct output *out)
{
    struct columns all = {.style = &printer->style->columns};
    vec_foreach (figure, &printer->figures)
        vec_push(&all.list, (struct column){.heading = figure->heading, figure->width, .is_right_aligned = true});
    vec_foreach (column, &printer->keys.list)
        vec_push(&all.list, *column);
    columns_print_headings(&all, out);
    columns_free(&all);
}

static void print_conclusion(const struct diff_table *table, struct output *out)
{
    size_t counts[VERDICT_COUNT] = {0};
    vec_foreach (row, &table->rows)
        for (size_t side = 1; side < table->sides.count; side++)
            counts[row->values[side].judgement.verdict]++;
    size_t changes = counts[VERDICT_MORE] + counts[VERDICT_LESS];
    if (changes)
        output_printf(out, "# %zu significant change%s", changes, changes == 1 ? "" : "s");
    else
        output_text(out, "# No significant change");
    output_printf(out, " in %zu row%s, at %.0f%% confidence for all of them together\n", table->rows.count,
                  table->rows.count == 1 ? "" : "s", 100 * (1 - SIGNIFICANCE_RISK));
    if (changes)
        output_text(out, "# Cost is a row's own change, measured against the rows that did not change\n");
    if (table->has_renamed_file)
        output_text(out, "# A " RENAMED_FILE_ADVICE "\n");
    if (counts[VERDICT_UNSTEADY])
        output_text(out, "# Unsteady rows vary that much by themselves: record ten runs in one file\n");
    output_text(out, "#\n");
}

static void print_opening(const struct diff_table *table, const struct diff_style *style, struct output *out)
{
    output_printf(out, "# Event '%s'\n#\n", table->sides.items[0].section->members.items[0].event->name);
    if (style->is_verbose || table->sides.count > 2) {
        output_text(out, "# Data files:\n");
        for (size_t side = 0; side < table->sides.count; side++)
            output_printf(out, "#  [%zu] %s %s\n", side, style->paths[side], side ? "" : "(Baseline)");
        output_text(out, "#\n");
    }
    if (table->options->judges)
        print_conclusion(table, out);
}

void diff_print(const struct diff_table *table, const struct diff_style *style, struct output *out)
{
    struct report_section section = section_of_keys(table);
    struct printer printer = {table, style, .keys = columns_lay_out(table->baseline, &section, &style->columns)};
    lay_out_figures(&printer);
    if (!style->is_quiet) {
        print_opening(table, style, out);
        print_headings(&printer, out);
    }
    for (size_t i = 0; i < table->rows.count && !out->failure; i++)
        print_row(&printer, &table->rows.items[i], out);
    vec_free(&printer.figures);
    columns_free(&printer.keys);
    output_free(&printer.line);
}
