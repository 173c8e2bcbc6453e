#include "view/report/columns.h"

#include <stdio.h>

#include "base/text.h"
#include "view/report/color.h"

struct error *column_style_parse_widths(struct column_style *style, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (size_t i = 0; rest && i < ARRAY_SIZE(style->widths); i++) {
        const char *word = strsep(&rest, ",");
        uint64_t width = 0;
        if (*word && (!text_to_u64(word, &width) || width > UINT16_MAX))
            return error_new("'%s' is not the width of a column", word);
        style->widths[i] = (uint16_t)width;
    }
    return NULL;
}

static struct column figure_column(const struct columns *columns, struct field field, size_t chosen_width)
{
    const struct report_plan *plan = columns->report->plan;
    bool is_self = field.figure == &figures[FIGURE_OVERHEAD] && plan->sums_children && !plan->arrangement.is_dictated;
    return (struct column){
        .field = field,
        .heading = is_self ? "Self" : field.figure->heading,
        .width = max_u64(chosen_width, columns->section->members.count * field.figure->width),
        .figure_width = chosen_width ? chosen_width : field.figure->width,
        .is_right_aligned = true,
    };
}

static struct column key_column(const struct columns *columns, struct field field, size_t chosen_width)
{
    const struct sort_key *key = columns->report->plan->order.keys[field.key];
    size_t width = chosen_width ? chosen_width : max_u64(strlen(key->heading), columns->section->widths[field.key]);
    return (struct column){field, key->heading, width, .is_right_aligned = key->format->is_right_aligned};
}

const char *columns_sole_value(const struct report_plan *plan, size_t key)
{
    const char *name = plan->order.keys[key]->name;
    const struct name_list *list = text_equals(name, "comm")     ? &plan->filter->comms
                                   : text_equals(name, "dso")    ? &plan->filter->modules
                                   : text_equals(name, "symbol") ? &plan->filter->symbols
                                                                 : NULL;
    return list && list->names.count == 1 ? list->names.items[0] : NULL;
}

/* Not if no key would be left. */
static bool omits_sole_values(const struct report_plan *plan)
{
    for (size_t i = 0; !plan->arrangement.level_count && i < plan->order.count; i++)
        if (!columns_sole_value(plan, i))
            return true;
    return false;
}

struct columns columns_lay_out(const struct report *report, const struct report_section *section,
                               const struct column_style *style)
{
    const struct report_plan *plan = report->plan;
    const struct field_list *shown = &section->arrangement.shown;
    struct columns columns = {report, section, style};
    for (size_t i = 0; i < shown->count; i++) {
        struct field field = shown->items[i];
        if (!section_has_field(report, section, field) ||
            (!field.figure && columns_sole_value(plan, field.key) && omits_sole_values(plan)))
            continue;
        struct column column = (field.figure ? figure_column : key_column)(&columns, field, style->widths[i]);
        column.is_padded = field.figure ? i + 1 < shown->count : !plan->arrangement.level_count && i + 1 < shown->count;
        vec_push(&columns.list, column);
    }
    return columns;
}

void columns_free(struct columns *columns)
{
    vec_free(&columns->list);
}

void column_print_heading(const struct column *column, struct output *out)
{
    output_printf(out, column->is_right_aligned ? "%*.*s" : "%-*.*s", (int)column->width, (int)column->width,
                  column->heading);
}

/* How many columns of the screen it takes. */
static size_t print_number(const struct columns *columns, const struct column *column, const struct charge *charge,
                           struct amount total, struct output *out)
{
    const struct figure *figure = column->field.figure;
    uint64_t number = figure_value(figure, charge);
    const struct column_style *style = columns->style;
    int width = style->separator ? 0 : (int)column->figure_width;
    size_t start = out->size;
    if (figure->offset == figures[FIGURE_CHILDREN].offset && !columns->report->plan->sums_children) {
        output_padded(out, " N/A", width);
    } else if (figure->is_error) {
        char text[sizeof " +-100.00%"];
        snprintf(text, sizeof text, " +-%.2f%%", figure_error(figure, charge, total));
        output_padded(out, text, width);
    } else if (!figure->is_percent) {
        output_char(out, ' ');
        output_unsigned(out, number, width ? width - 1 : 0);
    } else {
        return color_print_percent(percent_of(number, total.weight), " ", width, style->is_colored && !style->separator,
                                   out);
    }
    return out->size - start;
}

static size_t print_figure(const struct columns *columns, const struct column *column, const struct entry *entry,
                           struct output *out)
{
    size_t used = 0;
    for (size_t i = 0; i < columns->section->members.count; i++)
        used += print_number(columns, column, &entry->charges[i], columns->section->members.items[i].total, out);
    return used;
}

static size_t print_key(const struct columns *columns, const struct column *column, const struct entry *entry,
                        struct output *out)
{
    size_t start = out->size, key = column->field.key;
    columns->report->plan->order.keys[key]->format->print(&entry->cells[key], column->width, out);
    const char *separator = columns->style->separator;
    for (size_t i = start; separator && i < out->size; i++)
        if (out->data[i] == *separator)
            out->data[i] = '.';
    return out->size - start;
}

void column_print_cell(const struct columns *columns, const struct column *column, const struct entry *entry,
                       struct output *out)
{
    size_t used = (column->field.figure ? print_figure : print_key)(columns, column, entry, out);
    if (column->is_padded)
        output_repeat(out, ' ', (long)column->width - (long)used);
}

void columns_print_headings(const struct columns *columns, struct output *out)
{
    vec_foreach (column, &columns->list) {
        output_text(out, column == columns->list.items ? "# " : columns_gap(columns));
        column_print_heading(column, out);
    }
    output_char(out, '\n');
    if (columns->style->separator)
        return;
    vec_foreach (column, &columns->list) {
        output_text(out, column == columns->list.items ? "# " : columns_gap(columns));
        output_repeat(out, '.', (long)column->width);
    }
    output_text(out, "\n#\n");
}

void columns_print_entry(const struct columns *columns, const struct entry *entry, struct output *out)
{
    vec_foreach (column, &columns->list) {
        if (column != columns->list.items || !columns->style->separator)
            output_text(out, columns_gap(columns));
        column_print_cell(columns, column, entry, out);
    }
    output_char(out, '\n');
}
