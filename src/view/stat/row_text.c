#include "base/disarmed.h"
#include "view/stat/row.h"

enum {
    COUNT_WIDTH = 18,
    NAME_WIDTH = 32,
    DERIVED_WIDTH = 38,
    FIGURE_WIDTH = 8,
    SECOND_LINE_INDENT = 49,
    TID_WIDTH = 7
};

static void print_name(struct output *out, const char *name, int width)
{
    AUTO_FREE char *copy = text_disarmed(xstrdup(name));
    output_padded(out, copy, width);
}

static void print_lead(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    if (context->moment == ROW_OF_INTERVAL) {
        output_seconds(out, context->elapsed_ns, 6);
        output_char(out, ' ');
    }
    const struct place_layout *layout = stat_place_layout(context->style->grouping);
    if (row->place->kind == STAT_PER_THREAD) {
        int digits = (int)strlen(strrchr(row->place_name, '-') + 1);
        print_name(out, row->place_name, layout->width + 1 + digits);
        output_repeat(out, ' ', TID_WIDTH - digits + 1);
    } else if (row->place->kind != STAT_WHOLE) {
        output_printf(out, "%-*s ", layout->width, row->place_name);
    }
    if (layout->shows_cpu_count)
        output_printf(out, "%4u ", row->cpu_count);
}

static void print_count(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    if (row->absence)
        output_padded(out, row->absence, COUNT_WIDTH);
    else if (context->style->no_big_numbers)
        output_printf(out, "%*.*f", COUNT_WIDTH, row->decimals, row->value);
    else
        output_printf(out, "%'*.*f", COUNT_WIDTH, row->decimals, row->value);
    output_char(out, ' ');
    print_name(out, row->series->spec->unit, -context->unit_width);
    output_char(out, ' ');
    print_name(out, row->series->name, -NAME_WIDTH);
    if (context->has_cgroups) {
        output_char(out, ' ');
        print_name(out, row->series->cgroup ? row->series->cgroup : "", -16);
    }
}

static void print_derived(const struct derived *derived, bool is_colored, struct output *out)
{
    static const char *const suffixes[] = {[DERIVED_RATE] = "", [DERIVED_RATIO] = " ", [DERIVED_PERCENT] = "%"};
    static const char *const colors[DERIVED_CONCERNS] = {"\033[33m", "\033[35m", "\033[31m"};
    if (!derived->is_known) {
        output_repeat(out, ' ', DERIVED_WIDTH);
        return;
    }
    const char *suffix = suffixes[derived->form];
    AUTO_FREE char *figure =
        xasprintf("%*.*f%s", FIGURE_WIDTH - (int)strlen(suffix), derived_decimals(derived), derived->value, suffix);
    output_text(out, " # ");
    if (is_colored && derived->concern)
        output_terminal_code(out, colors[derived->concern - 1]);
    output_text(out, figure);
    if (is_colored && derived->concern)
        output_terminal_code(out, "\033[m");
    output_char(out, ' ');
    int room = DERIVED_WIDTH - (int)(strlen(" # ") + strlen(figure) + 1);
    output_padded(out, derived->unit, room > 0 ? -room : 0);
}

void stat_row_print_text(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    bool is_colored = context->style->is_colored;
    print_lead(context, row, out);
    print_count(context, row, out);
    print_derived(&row->derived.first, is_colored, out);
    if (row->derived.second.is_known) {
        output_char(out, '\n');
        print_lead(context, row, out);
        output_repeat(out, ' ', SECOND_LINE_INDENT + (row->place->kind == STAT_PER_CPU ? 8 : 0));
        print_derived(&row->derived.second, is_colored, out);
    }
    if (row->spread_percent)
        output_printf(out, "  ( +-%6.2f%% )", row->spread_percent);
    if (row->coverage_percent < 100)
        output_printf(out, "  (%.2f%%)", row->coverage_percent);
    output_char(out, '\n');
}
