#include "view/report/columns.h"

#include "base/text.h"

#define GAP "  "

enum {
    PERCENT_WIDTH = 8,
    COUNT_WIDTH = 12,
};

struct figure {
    size_t offset; /* of its number in a struct charge */
    bool is_percent;
};

static const struct figure children_figure = {offsetof(struct charge, with_children), true};
static const struct figure self_figure = {offsetof(struct charge, self.weight), true};
static const struct figure samples_figure = {offsetof(struct charge, self.samples), false};
static const struct figure period_figure = {offsetof(struct charge, self.weight), false};

static void add_figure(struct columns *columns, const char *heading, const struct figure *figure)
{
    size_t width = columns->section->members.count * (figure->is_percent ? PERCENT_WIDTH : COUNT_WIDTH);
    vec_push(&columns->list, (struct column){heading, width, figure});
}

static void add_key(struct columns *columns, size_t index)
{
    const struct sort_key *key = columns->report->plan->order.keys[index];
    struct column column = {key->heading, strlen(key->heading), .key = index};
    if (key->format->width)
        vec_foreach (entry, &columns->section->entries)
            column.width = max_u64(column.width, key->format->width(&(*entry)->cells[index]));
    vec_push(&columns->list, column);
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

struct columns columns_lay_out(const struct report *report, const struct report_section *section,
                               struct column_choice choice)
{
    const struct report_plan *plan = report->plan;
    struct columns columns = {report, section};
    if (plan->sums_children)
        add_figure(&columns, "Children", &children_figure);
    add_figure(&columns, plan->sums_children ? "Self" : "Overhead", &self_figure);
    if (choice.samples)
        add_figure(&columns, "Samples", &samples_figure);
    if (choice.period)
        add_figure(&columns, "Period", &period_figure);

    bool all_are_sole = true;
    for (size_t i = 0; i < plan->order.count; i++)
        all_are_sole &= columns_sole_value(plan, i) != NULL;
    for (size_t i = 0; i < plan->order.count; i++)
        if (all_are_sole || !columns_sole_value(plan, i))
            add_key(&columns, i);
    return columns;
}

void columns_free(struct columns *columns)
{
    vec_free(&columns->list);
}

void columns_print_headings(const struct columns *columns, struct output *out)
{
    vec_foreach (column, &columns->list) {
        output_text(out, column == columns->list.items ? "# " : GAP);
        output_padded(out, column->heading, column->figure ? (int)column->width : -(int)column->width);
    }
}

void columns_print_rule(const struct columns *columns, struct output *out)
{
    vec_foreach (column, &columns->list) {
        output_text(out, column == columns->list.items ? "# " : GAP);
        output_repeat(out, '.', (long)column->width);
    }
}

static void print_figure(const struct figure *figure, const struct report_section *section, const struct entry *entry,
                         struct output *out)
{
    for (size_t i = 0; i < section->members.count; i++) {
        uint64_t number;
        memcpy(&number, (const char *)&entry->charges[i] + figure->offset, sizeof number);
        output_char(out, ' ');
        if (figure->is_percent)
            output_printf(out, "%*.2f%%", PERCENT_WIDTH - 2,
                          percent_of(number, section->members.items[i].total.weight));
        else
            output_unsigned(out, number, COUNT_WIDTH - 1);
    }
}

void columns_print_entry(const struct columns *columns, const struct entry *entry, struct output *out)
{
    vec_foreach (column, &columns->list) {
        output_text(out, GAP);
        size_t end = out->size + column->width;
        if (column->figure)
            print_figure(column->figure, columns->section, entry, out);
        else
            columns->report->plan->order.keys[column->key]->format->print(&entry->cells[column->key], column->width,
                                                                          out);
        if (column != vec_last(&columns->list))
            output_repeat(out, ' ', (long)(end - out->size));
    }
}
