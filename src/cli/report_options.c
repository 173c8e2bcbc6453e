#include "cli/report_options.h"

#include "base/text.h"
#include "cli/color_option.h"
#include "cli/filter_options.h"

static struct error *parse_call_graph(void *field, const struct option_use *use)
{
    return graph_style_parse(field, use->negated ? "none" : use->value ? use->value : "graph");
}

static struct error *parse_percent_limit(void *field, const struct option_use *use)
{
    struct report_settings *settings = field;
    TRY(graph_style_parse_threshold(&settings->graph, use->value));
    settings->print.percent_limit = settings->graph.threshold;
    return NULL;
}

struct error *report_parse_percentage(void *field, const struct option_use *use)
{
    bool *is_relative = field;
    *is_relative = text_equals(use->value, "relative");
    if (!*is_relative && !text_equals(use->value, "absolute"))
        return error_new("'%s' is neither 'relative' nor 'absolute'", use->value);
    return NULL;
}

static struct error *parse_widths(void *field, const struct option_use *use)
{
    struct report_settings *settings = field;
    settings->keys.has_narrow_modules = true;
    return column_style_parse_widths(&settings->print.columns, use->value);
}

struct error *report_parse_separator(void *field, const struct option_use *use)
{
    struct report_settings *settings = field;
    if (!*use->value || *use->value == '.')
        return error_hint(error_new("'%s' cannot separate the fields", use->value),
                          "A dot stands for the separator inside names, so choose any other text.");
    settings->keys.has_narrow_modules = true;
    settings->print.columns.separator = use->value;
    return NULL;
}

static struct error *parse_socket(void *field, const struct option_use *use)
{
    struct filter *filter = field;
    filter->has_socket = !text_equals(use->value, "-1");
    if (filter->has_socket && !text_to_u64(use->value, &filter->socket))
        return error_new("'%s' is not the number of a socket", use->value);
    return NULL;
}

static struct error *parse_time_quantum(void *field, const struct option_use *use)
{
    static const struct {
        const char *name;
        uint64_t nanoseconds;
    } units[] = {{"", 1}, {"ns", 1}, {"us", 1000}, {"ms", 1000000}, {"s", 1000000000}};
    size_t digits = strspn(use->value, "0123456789");
    AUTO_FREE char *number = xstrndup(use->value, digits);
    const char *unit = use->value + digits + strspn(use->value + digits, " ");
    uint64_t count;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (text_equals(unit, units[i].name) && text_to_u64(number, &count) && count &&
            !__builtin_mul_overflow(count, units[i].nanoseconds, (uint64_t *)field))
            return NULL;
    return error_hint(error_new("'%s' is not a length of time", use->value),
                      "Give a whole number above zero and s, ms, us or ns, as in 10ms.");
}

static void free_pattern(regex_t **pattern)
{
    if (*pattern)
        regfree(*pattern);
    free(TAKE(*pattern));
}

static struct error *parse_pattern(void *field, const struct option_use *use)
{
    AUTO_FREE regex_t *pattern = xmalloc(sizeof *pattern);
    if (regcomp(pattern, use->value, REG_EXTENDED | REG_NOSUB) != 0)
        return error_new("'%s' is not a regular expression", use->value);
    free_pattern(field);
    *(regex_t **)field = TAKE(pattern);
    return NULL;
}

#define FIELD(name) offsetof(struct report_settings, name)

static const struct option_spec table_options[] = {
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print the report as text (default: unless on a terminal)"},
    {0, "tui", OPTION_FLAG, FIELD(tui), NULL, "browse the report on the terminal"},
    {'s', "sort", OPTION_STRING, FIELD(arrangement.sort), "KEYS",
     "one row for each value of these: comm, pid, dso, sym, cpu, srcline, time and more"},
    {'F', "fields", OPTION_STRING, FIELD(arrangement.fields), "FIELDS",
     "the columns: overhead, overhead_children, overhead_sys, overhead_us, overhead_error, sample, period and sort "
     "keys"},
    {'H', "hierarchy", OPTION_FLAG, FIELD(arrangement.is_hierarchy), NULL, "nest the rows, a level for each sort key"},
    {0, "children", OPTION_SWITCH, FIELD(children), NULL, "also charge each function for what it calls (default)"},
    {'n', "show-nr-samples", OPTION_FLAG, FIELD(arrangement.with_samples), NULL, "add a column with sample counts"},
    {0, "show-total-period", OPTION_FLAG, FIELD(arrangement.with_period), NULL, "add a column with summed periods"},
    {0, "show-error", OPTION_FLAG, FIELD(arrangement.with_errors), NULL,
     "add a column with the sampling error of each share, at 95% confidence", OPTION_OWN},
    {0, "show-cpu-utilization", OPTION_FLAG, FIELD(arrangement.with_privileges), NULL,
     "add columns for the shares in the kernel and in user code"},
    {0, "percent-limit", OPTION_CUSTOM, 0, "PERCENT", "leave out rows and call chains below this share",
     .parse = parse_percent_limit},
    {0, "percentage", OPTION_CUSTOM, FIELD(is_relative), "BASE",
     "shares of all samples (absolute, the default) or of the filtered ones (relative)",
     .parse = report_parse_percentage, .choices = "absolute relative"},
    {0, "group", OPTION_SWITCH, FIELD(group), NULL, "show events side by side (default: those recorded as a group)"},
    {0, "group-sort-idx", OPTION_NUMBER, FIELD(group_sort_index), "N", "rank by this event of a group, counted from 0"},
    {0, "skip-empty", OPTION_FLAG, FIELD(skip_empty), NULL, "leave out events without samples (default)"},
    {'b', "branch-stack", OPTION_SWITCH, FIELD(branch_stack), NULL, "count branches (default, where recorded)"},
    {0, "mem-mode", OPTION_FLAG, FIELD(keys.is_memory_mode), NULL, "report on memory accesses, by their weight"},
    {0, "time-quantum", OPTION_CUSTOM, FIELD(keys.time_quantum), "TIME", "the step of --sort time (default: 100ms)",
     .parse = parse_time_quantum},
    {0, "ns", OPTION_FLAG, FIELD(keys.with_nanoseconds), NULL, "show times in nanoseconds"},
    {0, "full-source-path", OPTION_FLAG, FIELD(keys.with_full_paths), NULL, "show source files with their folders"},
    {0, "raw-trace", OPTION_FLAG, FIELD(keys.is_raw_trace), NULL, "show the fields of tracepoints unformatted"},
    {'t', "field-separator", OPTION_CUSTOM, 0, "TEXT", "put this between the columns", .parse = report_parse_separator},
    {'w', "column-widths", OPTION_CUSTOM, 0, "WIDTHS", "the width of each column, as in 8,0,20; 0 is automatic",
     .parse = parse_widths},
    {0, "stdio-color", OPTION_CUSTOM, FIELD(color), "WHEN", "colour large shares: always, never or auto (default)",
     OPTION_VALUE_OPTIONAL | OPTION_NEGATABLE, color_option_parse, .choices = COLOR_CHOICES},
    {'v', "verbose", OPTION_COUNT, FIELD(verbosity), NULL,
     "show the paths of libraries, and an address in each function"},
    {0},
};

static const struct option_spec call_options[] = {
    {'g', "call-graph", OPTION_CUSTOM, FIELD(graph), "STYLE",
     "how to show call chains (default: graph,0.5,caller,function,percent)", OPTION_VALUE_OPTIONAL | OPTION_NEGATABLE,
     parse_call_graph,
     .choices = "graph fractal flat folded none caller callee function address srcline percent period count"},
    {'G', "inverted", OPTION_FLAG, FIELD(inverted), NULL, "start call chains at the outermost caller"},
    {0, "max-stack", OPTION_NUMBER, FIELD(max_stack), "N",
     "keep N frames of each stack (default: 127, and all of an unwound one)"},
    {0, "ignore-callees", OPTION_CUSTOM, FIELD(ignored_callees), "REGEX",
     "charge these functions with all that they call", .parse = parse_pattern},
    {'p', "parent", OPTION_STRING, FIELD(keys.parent), "REGEX", "add a column with the caller that matches"},
    {'x', "exclude-other", OPTION_FLAG, FIELD(exclude_other), NULL, "only rows that have such a caller"},
    {0},
};

static const struct option_spec page_options[] = {
    {0, "gtk", OPTION_FLAG, FIELD(web), NULL, "browse the report as a web page"},
    {0, "web", OPTION_FLAG, FIELD(web), NULL, "the same as --gtk", OPTION_OWN},
    {0, "inline", OPTION_SWITCH, FIELD(inlined), NULL, "show inlined functions (default: in unwound stacks)"},
    {'q', "quiet", OPTION_FLAG, FIELD(print.is_quiet), NULL, "print no comment lines and no warnings"},
    {0},
};

static const struct option_spec row_filter_options[] = {
    {0, "symbol-filter", OPTION_STRING, FIELD(filter.symbol_part), "TEXT", "only functions with this in their name"},
    {0, "socket-filter", OPTION_CUSTOM, FIELD(filter), "N", "only samples taken on this socket", .parse = parse_socket},
    {'U', "hide-unresolved", OPTION_FLAG, FIELD(hide_unresolved), NULL, "only code whose function is known"},
    {0},
};

static const struct option_spec file_options[] = {
    {0, "header", OPTION_FLAG, FIELD(header), NULL, "start with the recording's header"},
    {0, "header-only", OPTION_FLAG, FIELD(header_only), NULL, "print only the recording's header"},
    {'I', "show-info", OPTION_FLAG, FIELD(show_info), NULL, "add the machine's topology to the header"},
    {0, "stats", OPTION_FLAG, FIELD(stats), NULL, "only count the records of each type"},
    {'D', "dump-raw-trace", OPTION_FLAG, FIELD(dump), NULL, "only list every record, as bytes and decoded"},
    {0, "disable-order", OPTION_FLAG, FIELD(disable_order), NULL, "with -D, keep the order of the file"},
    {0},
};

static const struct option_spec lacking_options[] = {
    {'m', "modules", OPTION_LACKING},
    {'T', "threads", OPTION_LACKING},
    {0, "addr2line", OPTION_LACKING},
    {0, "branch-history", OPTION_LACKING},
    {0, "demangle-kernel", OPTION_LACKING},
    {0, "mmaps", OPTION_LACKING},
    {0, "pretty", OPTION_LACKING},
    {0, "samples", OPTION_LACKING},
    {0, "show-on-off-events", OPTION_LACKING},
    {0, "show-ref-call-graph", OPTION_LACKING},
    {0, "stitch-lbr", OPTION_LACKING},
    {0, "switch-off", OPTION_LACKING},
    {0, "switch-on", OPTION_LACKING},
    {0, "tasks", OPTION_LACKING},
    {0, "total-cycles", OPTION_LACKING},
    {0},
};

const struct option_group report_option_groups[] = {
    {input_options, FIELD(input)},
    {trace_choice_options, FIELD(input.trace)},
    {no_python_options, FIELD(input)},
    {table_options, 0},
    {page_options, 0},
    {call_options, 0},
    {filter_options, FIELD(filter)},
    {row_filter_options, 0},
    {file_options, 0},
    {annotate_options, FIELD(annotate)},
    {lacking_options, 0},
    {0},
};

const struct option_group report_page_option_groups[] = {
    {input_options, FIELD(input)},       {trace_choice_options, FIELD(input.trace)},
    {no_python_options, FIELD(input)},   {page_options, 0},
    {filter_options, FIELD(filter)},     {row_filter_options, 0},
    {annotate_options, FIELD(annotate)}, {0},
};

static struct error *parse_threshold(void *field, const struct option_use *use)
{
    return graph_style_parse_threshold(field, use->value);
}

/* The variables whose values are written as those of an option. */
static const struct option_spec variables[] = {
    {.name = "report.percent-limit", .parse = parse_percent_limit},
    {.name = "hist.percentage", .offset = FIELD(is_relative), .parse = report_parse_percentage},
    {.name = "call-graph.print-type", .offset = FIELD(graph), .parse = parse_call_graph},
    {.name = "call-graph.order", .offset = FIELD(graph), .parse = parse_call_graph},
    {.name = "call-graph.sort-key", .offset = FIELD(graph), .parse = parse_call_graph},
    {.name = "call-graph.threshold", .offset = FIELD(graph), .parse = parse_threshold},
    {.name = "color.ui", .offset = FIELD(color), .parse = color_option_parse},
};

/* For a variable whose true value means the default. */
static struct error *configure_refusal(const struct config *config, const char *name, enum choice *choice)
{
    bool is_wanted = true;
    TRY(config_get_bool(config, name, &is_wanted));
    *choice = is_wanted ? CHOICE_UNSET : CHOICE_NO;
    return NULL;
}

struct error *report_settings_configure(struct report_settings *settings, const struct config *config)
{
    for (const struct option_spec *spec = variables; spec < variables + ARRAY_SIZE(variables); spec++) {
        struct option_use use = {spec, config_string(config, spec->name, NULL)};
        if (use.value)
            TRY(config_blame(config, spec->name, spec->parse((char *)settings + spec->offset, &use)));
    }
    TRY(configure_refusal(config, "report.group", &settings->group));
    TRY(configure_refusal(config, "report.children", &settings->children));
    TRY(config_get_bool(config, "tui.report", &settings->opens_screen));
    TRY(config_get_bool(config, "report.skip-empty", &settings->skip_empty));
    settings->arrangement.default_sort = config_string(config, "report.sort_order", settings->arrangement.default_sort);
    return config_get_number(config, "call-graph.print-limit", &settings->graph.print_limit);
}

void report_settings_free(struct report_settings *settings)
{
    filter_free(&settings->filter);
    free_pattern(&settings->ignored_callees);
}
