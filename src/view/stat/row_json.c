#include "base/json_text.h"
#include "view/stat/row.h"

static void print_member(struct output *out, const char *key, const char *text)
{
    output_printf(out, "\"%s\" : ", key);
    output_json_string(out, text);
    output_text(out, ", ");
}

static void print_lead(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    output_char(out, '{');
    if (context->moment == ROW_OF_INTERVAL) {
        output_text(out, "\"interval\" : ");
        output_seconds(out, context->elapsed_ns, 0);
        output_text(out, ", ");
    }
    const struct place_layout *layout = stat_place_layout(row->place->kind);
    if (layout->json_key)
        print_member(out, layout->json_key, row->place_name + (row->place->kind == STAT_PER_CPU ? strlen("CPU") : 0));
    if (stat_place_layout(context->style->grouping)->shows_cpu_count)
        output_printf(out, "\"aggregate-number\" : %u, ", row->cpu_count);
}

static void print_derived(const struct derived *derived, struct output *out)
{
    output_printf(out, "\"metric-value\" : \"%f\", \"metric-unit\" : \"%s\"}\n", derived->value,
                  derived->unit ? derived->unit : "");
}

void stat_row_print_json(const struct row_context *context, const struct stat_row *row, struct output *out)
{
    print_lead(context, row, out);
    if (row->absence)
        print_member(out, "counter-value", row->absence);
    else
        output_printf(out, "\"counter-value\" : \"%f\", ", row->decimals ? row->value : round(row->value));
    print_member(out, "unit", row->series->spec->unit);
    print_member(out, "event", row->series->name);
    if (context->has_cgroups)
        print_member(out, "cgroup", row->series->cgroup ? row->series->cgroup : "");
    if (context->style->repeated)
        output_printf(out, "\"variance\" : %.2f, ", row->spread_percent);
    output_text(out, "\"event-runtime\" : ");
    output_unsigned(out, row->running_ns, 0);
    output_printf(out, ", \"pcnt-running\" : %.2f, ", row->coverage_percent);
    print_derived(&row->derived.first, out);
    if (row->derived.second.is_known) {
        print_lead(context, row, out);
        print_derived(&row->derived.second, out);
    }
}
