#include "view/report/print_levels.h"

static uint32_t level_count(const struct columns *columns)
{
    return columns->section->arrangement.level_count;
}

/* The room that the figures of the deepest level need beyond those of the first. */
static long figure_slack(const struct columns *columns)
{
    return columns->style->separator ? 0 : (long)(level_count(columns) - 1) * LEVEL_INDENT;
}

/* As "Command+Shared Object / Symbol". Returns the width of the widest level. */
static size_t print_key_headings(const struct columns *columns, struct output *out)
{
    size_t widest = 0, width = 0;
    const struct column *previous = NULL;
    vec_foreach (column, &columns->list) {
        if (column->field.figure)
            continue;
        bool shares_level = previous && previous->field.level == column->field.level;
        output_text(out, shares_level ? "+" : previous ? " / " : "");
        const char *heading = column->heading + strspn(column->heading, " ");
        size_t length = strlen(heading);
        while (length && heading[length - 1] == ' ')
            length--;
        output_bytes(out, heading, length);
        width = column->width + (shares_level ? width + 1 : (size_t)column->field.level * LEVEL_INDENT);
        widest = max_u64(widest, width);
        previous = column;
    }
    return widest;
}

void levels_print_headings(const struct columns *columns, struct output *out)
{
    output_text(out, "# ");
    output_repeat(out, ' ', figure_slack(columns));
    vec_foreach (column, &columns->list) {
        if (column->field.figure) {
            column_print_heading(column, out);
            output_text(out, columns_gap(columns));
        }
    }
    size_t keys_start = out->size, keys_width = print_key_headings(columns, out);
    keys_width = max_u64(keys_width, out->size - keys_start);

    output_text(out, "\n# ");
    output_repeat(out, '.', figure_slack(columns));
    vec_foreach (column, &columns->list) {
        if (!column->field.figure)
            continue;
        if (column != columns->list.items)
            output_text(out, columns->style->separator ? columns->style->separator : "..");
        output_repeat(out, '.', (long)column->width);
    }
    output_text(out, columns_gap(columns));
    output_repeat(out, '.', (long)keys_width);
    output_text(out, "\n#\n");
}

/* Leading blanks would blur the indentation that tells the levels apart. */
static void print_flush_left(const struct columns *columns, const struct column *column, const struct entry *entry,
                             struct output *out)
{
    size_t start = out->size;
    column_print_cell(columns, column, entry, out);
    size_t blanks = strspn(output_string(out) + start, " ");
    memmove(out->data + start, out->data + start + blanks, out->size - start - blanks);
    out->size -= blanks;
}

void levels_print_entry(const struct columns *columns, const struct entry *entry, uint32_t level, struct output *out)
{
    output_repeat(out, ' ', (long)level * LEVEL_INDENT);
    vec_foreach (column, &columns->list) {
        if (!column->field.figure)
            continue;
        if (column != columns->list.items || !columns->style->separator)
            output_text(out, columns_gap(columns));
        column_print_cell(columns, column, entry, out);
    }
    output_repeat(out, ' ', figure_slack(columns));
    vec_foreach (column, &columns->list) {
        if (!column->field.figure && column->field.level == level) {
            output_text(out, columns_gap(columns));
            print_flush_left(columns, column, entry, out);
        }
    }
    output_char(out, '\n');
}

void levels_print_omission(const struct columns *columns, uint32_t level, double percent_limit, struct output *out)
{
    size_t indent = (size_t)(level_count(columns) - 1 + level) * LEVEL_INDENT;
    vec_foreach (column, &columns->list)
        indent += column->field.figure ? column->width + strlen(columns_gap(columns)) : 0;
    output_repeat(out, ' ', (long)indent);
    output_printf(out, "  no entry >= %.2f%%\n", percent_limit);
}
