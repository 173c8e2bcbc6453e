#include "view/compare/print.h"

#include <math.h>

#include "base/disarmed.h"
#include "base/json_text.h"

static void write_value(double value, enum metric_unit unit, struct output *out)
{
    static const struct {
        double step;
        const char *names[4];
    } scales[] = {
        [METRIC_NANOSECONDS] = {1000, {"ns", "us", "ms", "s"}},
        [METRIC_BYTES] = {1024, {"B", "KiB", "MiB", "GiB"}},
        [METRIC_COUNT] = {1000, {"", "k", "M", "G"}},
    };
    size_t power = 0;
    for (; value >= scales[unit].step && power + 1 < ARRAY_SIZE(scales[unit].names); power++)
        value /= scales[unit].step;
    int decimals = !power ? value != floor(value) : value < 10 ? 3 : value < 100 ? 2 : 1;
    output_printf(out, " %8.*f %-3s", decimals, value, scales[unit].names[power]);
}

/* A small change keeps enough digits not to read as none. */
static void write_percent(double ratio, struct output *out)
{
    double percent = fabs(ratio - 1) * 100;
    output_printf(out, percent < 1 ? "%.2g%%" : "%.1f%%", percent < 1e-4 && percent > 0 ? 1e-4 : percent);
}

static void write_row(const struct metric *metric, int name_width, struct output *out)
{
    static const char *const words[] = {
        [CHANGE_NOT_SHOWN] = "no clear change", [CHANGE_LESS] = "less", [CHANGE_MORE] = "more"};
    output_padded(out, metric->name, -name_width);
    if (metric->gap) {
        output_printf(out, "    not measured: %s\n", metric->gap);
        return;
    }
    for (size_t side = 0; side < SIDE_COUNT; side++)
        write_value(metric->medians[side], metric->unit, out);
    output_printf(out, " %7.3f   %6.3f to %-6.3f  ", metric->ratio.estimate, metric->ratio.low, metric->ratio.high);
    if (metric->change) {
        write_percent(metric->ratio.estimate, out);
        output_char(out, ' ');
    }
    output_printf(out, "%s\n", words[metric->change]);
}

static void write_time_verdict(const struct metric *wall, struct output *out)
{
    bool is_faster = wall->change == CHANGE_LESS;
    if (wall->change == CHANGE_NOT_SHOWN) {
        output_text(out, "No difference in wall time shows through the noise: B takes between ");
        write_percent(wall->ratio.low, out);
        output_text(out, " less and ");
        write_percent(wall->ratio.high, out);
        output_text(out, " more.\n");
        return;
    }
    output_printf(out, "B is %s than A: it takes ", is_faster ? "faster" : "slower");
    write_percent(wall->ratio.estimate, out);
    output_printf(out, " %s time (between ", is_faster ? "less" : "more");
    write_percent(is_faster ? wall->ratio.high : wall->ratio.low, out);
    output_text(out, " and ");
    write_percent(is_faster ? wall->ratio.low : wall->ratio.high, out);
    output_text(out, ").\n");
}

/* Waiting for a busy processor blurs wall time, and is no part of CPU time. */
static void write_second_opinion(const struct metric *wall, const struct metric *cpu, struct output *out)
{
    if (wall->change || !cpu->change || cpu->ratio.estimate < wall->ratio.low || cpu->ratio.estimate > wall->ratio.high)
        return;
    output_printf(out, "By CPU time, which other load disturbs less, B is %s.\n",
                  cpu->change == CHANGE_MORE ? "slower" : "faster");
}

static void write_verdict(const struct comparison *comparison, struct output *out)
{
    write_time_verdict(&comparison->metrics.items[METRIC_WALL_TIME], out);
    bool has_any = false;
    for (size_t i = METRIC_WALL_TIME + 1; i < comparison->metrics.count; i++) {
        const struct metric *metric = &comparison->metrics.items[i];
        if (!metric->change)
            continue;
        output_text(out, has_any ? ", " : "B has ");
        write_percent(metric->ratio.estimate, out);
        output_printf(out, " %s %s", metric->change == CHANGE_MORE ? "more" : "less", metric->name);
        has_any = true;
    }
    output_text(out, has_any ? ".\n" : "");
    write_second_opinion(&comparison->metrics.items[METRIC_WALL_TIME], &comparison->metrics.items[METRIC_CPU_TIME],
                         out);
}

void comparison_write_text(const struct comparison *comparison, struct output *out)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        output_printf(out, "%c: ", side == SIDE_A ? 'A' : 'B');
        output_disarmed(out, comparison->commands[side]);
        output_char(out, '\n');
    }
    output_printf(out, "%zu runs of each. All intervals hold together with %.0f%% confidence.\n\n",
                  comparison_pairs(comparison), (1 - COMPARISON_RISK) * 100);
    int width = 0;
    vec_foreach (metric, &comparison->metrics)
        width = (int)max_u64((uint64_t)width, strlen(metric->name));
    output_printf(out, "%*s %12s %12s %7s   %14s\n", width, "", "median A", "median B", "B/A", "interval");
    vec_foreach (metric, &comparison->metrics)
        write_row(metric, width, out);
    output_char(out, '\n');
    write_verdict(comparison, out);
}

static void write_json_metric(const struct metric *metric, struct output *out)
{
    static const char *const units[] = {
        [METRIC_NANOSECONDS] = "nanoseconds", [METRIC_BYTES] = "bytes", [METRIC_COUNT] = "count"};
    static const char *const changes[] = {[CHANGE_NOT_SHOWN] = "none", [CHANGE_LESS] = "less", [CHANGE_MORE] = "more"};
    output_text(out, "  {\"name\": ");
    output_json_string(out, metric->name);
    output_printf(out, ", \"unit\": \"%s\", ", units[metric->unit]);
    if (metric->gap) {
        output_text(out, "\"change\": \"unknown\", \"reason\": ");
        output_json_string(out, metric->gap);
        output_char(out, '}');
        return;
    }
    output_printf(out, "\"change\": \"%s\", \"ratio\": %.12g, \"low\": %.12g, \"high\": %.12g", changes[metric->change],
                  metric->ratio.estimate, metric->ratio.low, metric->ratio.high);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        output_printf(out, ",\n   \"%c\": {\"median\": %.1f, \"runs\": [", side == SIDE_A ? 'a' : 'b',
                      metric->medians[side]);
        vec_foreach (value, &metric->values[side])
            output_printf(out, "%s%.0f", value == metric->values[side].items ? "" : ", ", *value);
        output_text(out, "]}");
    }
    output_char(out, '}');
}

void comparison_write_json(const struct comparison *comparison, struct output *out)
{
    static const char *const verdicts[] = {
        [CHANGE_NOT_SHOWN] = "no clear change", [CHANGE_LESS] = "faster", [CHANGE_MORE] = "slower"};
    output_text(out, "{\"a\": ");
    output_json_string(out, comparison->commands[SIDE_A]);
    output_text(out, ", \"b\": ");
    output_json_string(out, comparison->commands[SIDE_B]);
    output_printf(out, ", \"runs\": %zu, \"confidence\": %g, \"verdict\": \"%s\",\n \"metrics\": [",
                  comparison_pairs(comparison), 1 - COMPARISON_RISK,
                  verdicts[comparison->metrics.items[METRIC_WALL_TIME].change]);
    vec_foreach (metric, &comparison->metrics) {
        output_text(out, metric == comparison->metrics.items ? "\n" : ",\n");
        write_json_metric(metric, out);
    }
    output_text(out, "]}\n");
}
