#include "base/disarmed.h"
#include "view/stat/row.h"

/* A thread or a cgroup is named by others, who must not be able to add a field. */
static void print_foreign_name(struct output *out, const char *name, const char *separator)
{
    AUTO_FREE char *copy = xstrdup(name);
    for (char *found = copy; *separator && (found = strstr(found, separator)); found++)
        *found = '?';
    output_disarmed(out, copy);
}

static void print_lead(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    const char *separator = context->style->separator;
    if (context->moment == ROW_OF_INTERVAL) {
        output_seconds(out, context->elapsed_ns, 0);
        output_text(out, separator);
    } else if (context->moment == ROW_AFTER_INTERVALS && !context->style->no_summary_column) {
        output_printf(out, "summary%s", separator);
    }
    if (row->place->kind == STAT_WHOLE)
        return;
    if (row->place->kind == STAT_PER_THREAD)
        print_foreign_name(out, row->place_name, separator);
    else
        output_text(out, row->place_name);
    output_text(out, separator);
    if (stat_place_layout(context->style->grouping)->shows_cpu_count)
        output_printf(out, "%u%s", row->cpu_count, separator);
}

static void print_derived(const struct derived *derived, const char *separator, struct output *out)
{
    if (derived->is_known)
        output_printf(out, "%s%.*f%s%s\n", separator, derived_decimals(derived), derived->value, separator,
                      derived->unit);
    else
        output_printf(out, "%s%s\n", separator, separator);
}

static void print_second_line(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    print_lead(context, row, out);
    int separators = 4 + context->has_cgroups + context->style->repeated;
    while (separators--)
        output_text(out, context->style->separator);
    print_derived(&row->derived.second, context->style->separator, out);
}

void stat_row_print_csv(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    const char *separator = context->style->separator;
    print_lead(context, row, out);
    if (row->absence)
        output_text(out, row->absence);
    else
        output_printf(out, "%.*f", row->decimals, row->value);
    output_text(out, separator);
    output_disarmed(out, row->series->spec->unit);
    output_text(out, separator);
    output_disarmed(out, row->series->name);
    if (context->has_cgroups) {
        output_text(out, separator);
        print_foreign_name(out, row->series->cgroup ? row->series->cgroup : "", separator);
    }
    if (context->style->repeated)
        output_printf(out, "%s%.2f%%", separator, row->spread_percent);
    output_text(out, separator);
    output_unsigned(out, row->running_ns, 0);
    output_printf(out, "%s%.2f", separator, row->coverage_percent);
    print_derived(&row->derived.first, separator, out);
    if (row->derived.second.is_known)
        print_second_line(context, row, out);
}
