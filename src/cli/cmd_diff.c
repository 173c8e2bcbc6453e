#include <errno.h>

#include "cli/color_option.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/pager.h"
#include "cli/report_plan.h"
#include "cli/report_warnings.h"
#include "view/diff/print.h"
#include "view/diff/remarks.h"

struct diff_settings {
    struct report_settings report;
    struct diff_options options;
    struct diff_style style;
    const char *times; /* a list for each recording, between colons */
};

/* One recording and all that its report depends on. */
struct source {
    struct report_settings settings; /* it borrows all but the times of its filter */
    char *times;
    struct profile *profile;
    struct report_plan plan;
    struct path_set paths;
};

struct sources {
    VEC(struct source) list;
    VEC(struct report) reports;
};

static void sources_free(struct sources *sources)
{
    vec_foreach (report, &sources->reports)
        report_free(report);
    vec_foreach (source, &sources->list) {
        path_set_free(&source->paths);
        plan_free(&source->plan);
        profile_closep(&source->profile);
        vec_free(&source->settings.filter.times.windows.ranges);
        free(source->times);
    }
    vec_free(&sources->reports);
    vec_free(&sources->list);
}

static bool parse_factor(const char **text, char terminator, int64_t *factor)
{
    char *end;
    errno = 0;
    *factor = strtoll(*text, &end, 10);
    *text = end + 1;
    return !errno && *factor && *end == terminator;
}

static struct error *parse_method(void *field, const struct option_use *use)
{
    static const char *const names[] = {[DIFF_DELTA] = "delta", [DIFF_DELTA_ABS] = "delta-abs", [DIFF_RATIO] = "ratio"};
    struct diff_options *options = field;
    for (options->method = 0; options->method < ARRAY_SIZE(names); options->method++)
        if (text_equals(use->value, names[options->method]))
            return NULL;
    if (text_equals(use->value, "cycles"))
        return error_new("sear does not have perf's method 'cycles'");
    options->method = DIFF_WEIGHTED;
    const char *factors = text_starts_with(use->value, "wdiff:") ? use->value + strlen("wdiff:") : NULL;
    if (factors && parse_factor(&factors, ',', &options->baseline_factor) &&
        parse_factor(&factors, '\0', &options->data_factor))
        return NULL;
    return error_hint(error_new("'%s' is not a way to compare", use->value),
                      "Choose delta, delta-abs, ratio, or wdiff:W1,W2 with two whole weights other than 0.");
}

#define AT(member) offsetof(struct diff_settings, member)
#define FILTER(member, parser) OPTION_CUSTOM, AT(report.filter.member), .parse = filter_parse_##parser

static const struct option_spec diff_options[] = {
    {0, "significance", OPTION_FLAG, AT(options.judges), NULL,
     "give each change a confidence interval, and tell it from noise", OPTION_OWN},
    {'c', "compute", OPTION_CUSTOM, AT(options), "METHOD", "delta-abs (default), delta, ratio or wdiff:W1,W2",
     .parse = parse_method, .choices = "delta-abs delta ratio"},
    {'o', "order", OPTION_NUMBER, AT(options.order), "N",
     "rank by this recording's column; 0 is the baseline (default: 1)"},
    {'b', "baseline-only", OPTION_FLAG, AT(options.is_baseline_only), NULL,
     "only rows that have a baseline and a pair"},
    {'p', "period", OPTION_FLAG, AT(style.with_periods), NULL, "add columns with summed periods"},
    {'F', "formula", OPTION_FLAG, AT(style.with_formula), NULL, "show how each difference is computed"},
    {'s', "sort", OPTION_STRING, AT(report.arrangement.sort), "KEYS",
     "one row for each value of these, as in report (default: dso,symbol)"},
    {'t', "field-separator", OPTION_CUSTOM, AT(report), "TEXT", "put this between the columns",
     .parse = report_parse_separator},
    {0, "percentage", OPTION_CUSTOM, AT(report.is_relative), "BASE",
     "shares of all samples (absolute, the default) or of the filtered ones (relative)",
     .parse = report_parse_percentage, .choices = "absolute relative"},
    {'C', "comms", FILTER(comms, names), .value = "NAMES", "only threads with these names"},
    {'d', "dsos", FILTER(modules, names), .value = "NAMES", "only code in these programs and libraries"},
    {'S', "symbols", FILTER(symbols, names), .value = "FUNCTIONS", "only these functions"},
    {0, "pid", FILTER(pids, numbers), .value = "PIDS", "only these processes"},
    {0, "tid", FILTER(tids, numbers), .value = "TIDS", "only these threads"},
    {0, "cpu", FILTER(cpus, numbers), .value = "CPUS", "only samples taken on these CPUs"},
    {0, "time", OPTION_STRING, AT(times), "SPANS",
     "only these times: 10%/2 or 0%-10% of each, or START,STOP:START,STOP for each in turn"},
    {'f', "force", OPTION_FLAG, AT(report.input.profile.input.force), NULL, "read files that belong to another user"},
    {0, "kallsyms", OPTION_STRING, AT(report.input.profile.search.kallsyms), "FILE",
     "take the kernel's names from this copy of /proc/kallsyms"},
    {0, "symfs", OPTION_STRING, AT(report.input.profile.search.symfs), "DIR", "look for binaries under this root"},
    {'v', "verbose", OPTION_COUNT, AT(report.verbosity), NULL, "show the files, paths of libraries and addresses"},
    {'q', "quiet", OPTION_FLAG, AT(report.print.is_quiet), NULL, "print no comment lines and no warnings"},
    {'D', "dump-raw-trace", OPTION_LACKING, .help = "Use 'sear report -D' on each recording."},
    {'m', "modules", OPTION_LACKING},
    {0, "cycles-hist", OPTION_LACKING},
    {0, "stream", OPTION_LACKING},
    {0},
};

static struct error *configure(struct diff_settings *settings, const struct config *config)
{
    TRY(report_settings_configure(&settings->report, config));
    settings->report.arrangement.default_sort = "dso,symbol";
    settings->report.children = settings->report.group = settings->report.branch_stack = CHOICE_NO;
    settings->report.graph.shape = GRAPH_NONE;
    settings->report.skip_empty = false;

    struct option_use use = {.value = config_string(config, "diff.compute", NULL)};
    if (use.value)
        TRY(config_blame(config, "diff.compute", parse_method(&settings->options, &use)));
    return config_get_number(config, "diff.order", &settings->options.order);
}

/* Parts of the whole serve every recording. One that the list does not reach is taken whole. */
static struct error *choose_times(struct source *source, const char *times, size_t index)
{
    for (size_t i = 0; times && !strchr(times, '%') && i < index; i++)
        times = strchr(times, ':') ? strchr(times, ':') + 1 : NULL;
    if (!times || !strcspn(times, ":"))
        return NULL;
    source->times = xstrndup(times, strcspn(times, ":"));
    return time_list_parse(&source->settings.filter.times, source->times);
}

static bool have_equal_keys(const struct sort_order *a, const struct sort_order *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!text_equals(a->keys[i]->name, b->keys[i]->name) || a->keys[i]->format != b->keys[i]->format)
            return false;
    return a->count == b->count;
}

static struct error *read_source(const struct diff_settings *settings, struct sources *sources, size_t index)
{
    struct source *source = &sources->list.items[index];
    const char *path = settings->style.paths[index];
    source->settings = settings->report;
    source->settings.input.profile.input.path = path;
    TRY(error_wrap(choose_times(source, settings->times, index), "--time"));
    TRY(input_open(&source->settings.input, settings->style.is_quiet, &source->profile));
    TRY(report_plan_make(&source->settings, source->profile, &source->plan));
    if (settings->options.judges)
        TRY(diff_plan_slices(&source->plan));
    if (!have_equal_keys(&sources->list.items[0].plan.order, &source->plan.order))
        return error_new("the sort keys mean other fields in '%s' than in '%s'", path, settings->style.paths[0]);
    TRY(path_set_collect(&source->paths, source->profile, &source->plan));
    vec_push(&sources->reports, report_sum(&source->paths, &source->plan));
    if (!settings->style.is_quiet)
        report_warn_of_gaps(&source->paths, &source->plan, report_is_empty(vec_last(&sources->reports)), path);
    return NULL;
}

static void warn_of_absent_event(const struct diff_table *table, const struct diff_style *style)
{
    const struct member *member = &table->sides.items[0].section->members.items[0];
    for (size_t side = 1; side < table->sides.count; side++)
        if (!table->sides.items[side].section && member->total.samples && !style->is_quiet)
            console_say("'%s' has no event %s to compare", style->paths[side], member->event->name);
}

static struct error *compare(struct diff_settings *settings, size_t count)
{
    CLEANUP(sources_free) struct sources sources = {0};
    vec_resize(&sources.list, count);
    for (size_t i = 0; i < count; i++)
        TRY(read_source(settings, &sources, i));
    console_end_progress();

    CLEANUP(output_free) struct output out = console_output();
    pager_start(&out);
    settings->style.columns.is_colored = color_is_wanted(settings->report.color, &out);
    const struct report *reports = sources.reports.items;
    for (size_t i = 0; reports && i < reports->sections.count; i++) {
        CLEANUP(diff_table_free) struct diff_table table = {0};
        diff_table_build(&table, reports, count, &reports->sections.items[i], &settings->options);
        warn_of_absent_event(&table, &settings->style);
        diff_remark(&table, settings->style.paths, console_notifier(settings->style.is_quiet));
        if (i && !settings->style.is_quiet)
            output_char(&out, '\n');
        diff_print(&table, &settings->style, &out);
    }
    return output_flush(&out);
}

static void diff_settings_free(struct diff_settings *settings)
{
    report_settings_free(&settings->report);
}

static struct error *run_diff(struct invocation *call)
{
    CLEANUP(diff_settings_free)
    struct diff_settings settings = {REPORT_SETTINGS_DEFAULT, {.method = DIFF_DELTA_ABS, .order = 1}};
    TRY(configure(&settings, call->config));
    TRY(options_parse(&diff_command, &settings, call));

    const char *const defaults[] = {"perf.data.old", call->argc ? call->argv[0] : "perf.data"};
    size_t count = max_u64((size_t)call->argc, ARRAY_SIZE(defaults));
    if (settings.options.order >= count)
        return error_new("cannot rank by recording %zu: they are numbered from 0 to %zu",
                         (size_t)settings.options.order, count - 1);
    settings.style.paths = call->argc > 1 ? (const char *const *)call->argv : defaults;
    settings.style.columns = settings.report.print.columns;
    settings.style.is_quiet = settings.report.print.is_quiet;
    settings.style.is_verbose = settings.report.verbosity > 0;
    return compare(&settings, count);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare recordings, and tell a change from noise",
    .usage = "[OPTIONS] [[OLD] NEW...]",
    .description = "Shows how the share of each function differs from that in the first recording.\n"
                   "The recordings are perf.data.old and perf.data unless they are named.\n"
                   "'sear flame --diff OLD -i NEW' draws the same.",
    .groups = (const struct option_group[]){{diff_options, 0}, {0}},
    .operand = {.value = "FILE"},
    .run = run_diff,
};
