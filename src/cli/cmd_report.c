#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "view/header.h"
#include "view/report/print.h"

struct report_settings {
    struct input_settings input;
    struct filter filter;
    struct print_options print;
    struct graph_style graph;
    const char *sort;
    uint64_t max_stack;
    enum choice children, inlined, group, branch_stack;
    bool is_relative, inverted;
    bool stdio; /* the only interface, so it changes nothing */
    bool header, header_only, show_info;
};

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

static struct error *parse_percentage(void *field, const struct option_use *use)
{
    bool *is_relative = field;
    *is_relative = text_equals(use->value, "relative");
    if (!*is_relative && !text_equals(use->value, "absolute"))
        return error_new("'%s' is neither 'relative' nor 'absolute'", use->value);
    return NULL;
}

#define FIELD(name) offsetof(struct report_settings, name)

static const struct option_spec report_options[] = {
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print the report as text"},
    {'s', "sort", OPTION_STRING, FIELD(sort), "KEYS", "one row for each value of these: comm, pid, dso, sym, cpu"},
    {0, "children", OPTION_SWITCH, FIELD(children), NULL, "also charge each function for what it calls (default)"},
    {'g', "call-graph", OPTION_CUSTOM, FIELD(graph), "STYLE",
     "how to show call chains (default: graph,0.5,caller,function,percent)", OPTION_VALUE_OPTIONAL | OPTION_NEGATABLE,
     parse_call_graph},
    {'G', "inverted", OPTION_FLAG, FIELD(inverted), NULL, "start call chains at the outermost caller"},
    {0, "inline", OPTION_SWITCH, FIELD(inlined), NULL, "show inlined functions (default: in unwound stacks)"},
    {0, "max-stack", OPTION_NUMBER, FIELD(max_stack), "N", "keep only the N innermost frames of each stack"},
    {'n', "show-nr-samples", OPTION_FLAG, FIELD(print.columns.samples), NULL, "add a column with sample counts"},
    {0, "show-total-period", OPTION_FLAG, FIELD(print.columns.period), NULL, "add a column with summed periods"},
    {0, "percent-limit", OPTION_CUSTOM, 0, "PERCENT", "leave out rows and call chains below this share",
     .parse = parse_percent_limit},
    {0, "percentage", OPTION_CUSTOM, FIELD(is_relative), "BASE",
     "shares of all samples (absolute, the default) or of the filtered ones (relative)", .parse = parse_percentage},
    {0, "group", OPTION_SWITCH, FIELD(group), NULL, "show events side by side (default: those recorded as a group)"},
    {'b', "branch-stack", OPTION_SWITCH, FIELD(branch_stack), NULL, "count branches (default, where recorded)"},
    {0, "header", OPTION_FLAG, FIELD(header), NULL, "start with the recording's header"},
    {0, "header-only", OPTION_FLAG, FIELD(header_only), NULL, "print only the recording's header"},
    {'I', "show-info", OPTION_FLAG, FIELD(show_info), NULL, "add the machine's topology to the header"},
    {'q', "quiet", OPTION_FLAG, FIELD(print.is_quiet), NULL, "print no comment lines and no warnings"},
    {0},
};

#define LACKING(letter, name)                                                                                          \
    {                                                                                                                  \
        letter, name, OPTION_LACKING                                                                                   \
    }

/* clang-format off */
static const struct option_spec lacking_options[] = {
    {0, "tui", OPTION_LACKING, .help = "Use --stdio."},
    LACKING('D', "dump-raw-trace"), LACKING('F', "fields"), LACKING('H', "hierarchy"),
    LACKING('M', "disassembler-style"), LACKING('m', "modules"), LACKING('p', "parent"),
    LACKING('t', "field-separator"), LACKING('T', "threads"), LACKING('U', "hide-unresolved"), LACKING('v', "verbose"),
    LACKING('w', "column-widths"), LACKING('x', "exclude-other"), LACKING(0, "addr2line"), LACKING(0, "asm-raw"),
    LACKING(0, "branch-history"), LACKING(0, "demangle-kernel"), LACKING(0, "disable-order"),
    LACKING(0, "full-source-path"), LACKING(0, "group-sort-idx"), LACKING(0, "gtk"), LACKING(0, "ignore-callees"),
    LACKING(0, "ignore-vmlinux"), LACKING(0, "itrace"), LACKING(0, "mem-mode"), LACKING(0, "mmaps"), LACKING(0, "ns"),
    LACKING(0, "objdump"), LACKING(0, "percent-type"), LACKING(0, "prefix"), LACKING(0, "prefix-strip"),
    LACKING(0, "pretty"), LACKING(0, "raw-trace"), LACKING(0, "samples"), LACKING(0, "show-cpu-utilization"),
    LACKING(0, "show-on-off-events"), LACKING(0, "show-ref-call-graph"), LACKING(0, "skip-empty"),
    LACKING(0, "socket-filter"), LACKING(0, "source"), LACKING(0, "stats"), LACKING(0, "stdio-color"),
    LACKING(0, "stitch-lbr"), LACKING(0, "switch-off"), LACKING(0, "switch-on"), LACKING(0, "symbol-filter"),
    LACKING(0, "tasks"), LACKING(0, "time-quantum"), LACKING(0, "total-cycles"),
    {0},
};
/* clang-format on */

/* What any event of a recording holds. */
struct contents {
    bool has_call_chains, has_branches;
};

static struct contents survey(const struct recording *recording)
{
    struct contents contents = {0};
    vec_foreach (event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;
        contents.has_call_chains |= (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
        contents.has_call_chains |=
            (attr->sample_type & PERF_SAMPLE_STACK_USER) && (attr->sample_type & PERF_SAMPLE_REGS_USER);
        contents.has_branches |= (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
                                 !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    }
    return contents;
}

static struct error *make_plan(const struct report_settings *settings, struct profile *profile,
                               struct report_plan *plan)
{
    static const enum inlining inlinings[] = {
        [CHOICE_UNSET] = INLINE_WHERE_UNWOUND, [CHOICE_NO] = INLINE_NOWHERE, [CHOICE_YES] = INLINE_EVERYWHERE};
    static const enum grouping groupings[] = {
        [CHOICE_UNSET] = GROUP_AS_RECORDED, [CHOICE_NO] = GROUP_NOTHING, [CHOICE_YES] = GROUP_EVERYTHING};

    const struct recording *recording = profile_recording(profile);
    struct contents contents = survey(recording);
    if (settings->branch_stack == CHOICE_YES && !contents.has_branches)
        return error_new("cannot report on branches: '%s' holds no branch stacks", input_path(&settings->input));
    bool counts_branches = settings->branch_stack == CHOICE_UNSET ? contents.has_branches && !recording->is_pipe_format
                                                                  : settings->branch_stack == CHOICE_YES;
    bool has_stacks = contents.has_call_chains && !counts_branches && settings->max_stack;
    *plan = (struct report_plan){
        .graph = settings->graph,
        .filter = &settings->filter,
        .inlining = inlinings[settings->inlined],
        .grouping = groupings[settings->group],
        .max_depth = settings->max_stack < MAX_STACK_DEPTH ? (uint32_t)settings->max_stack : 0,
        .sums_children = has_stacks && settings->children != CHOICE_NO,
        .counts_branches = counts_branches,
        .is_relative = settings->is_relative,
    };
    if (!has_stacks)
        plan->graph.shape = GRAPH_NONE;
    if (settings->inverted || plan->graph.order == ORDER_DEFAULT)
        plan->graph.order = settings->inverted || plan->sums_children ? ORDER_CALLER : ORDER_CALLEE;
    TRY(filter_check(&settings->filter, profile));
    TRY(sort_order_init(&plan->order, &(struct key_options){counts_branches}, profile));
    return sort_order_parse(&plan->order, settings->sort);
}

static void warn_of_gaps(const struct report_settings *settings, const struct profile *profile,
                         const struct report *report)
{
    const struct profile_totals *totals = profile_totals(profile);
    if (totals->lost_records)
        console_say("the kernel lost %" PRIu64 " records while recording; a lower -F or a larger -m avoids that",
                    totals->lost_records);

    vec_foreach (section, &report->sections)
        if (section->entries.count)
            return;
    if (filter_is_empty(&settings->filter))
        console_say("'%s' holds no %s", input_path(&settings->input),
                    report->plan->counts_branches ? "branches" : "samples");
    else
        console_say("no sample in '%s' matches the filter", input_path(&settings->input));
}

static struct error *print_report(const struct report_settings *settings, struct profile *profile, struct output *out)
{
    CLEANUP(plan_free) struct report_plan plan = {0};
    TRY(make_plan(settings, profile, &plan));
    CLEANUP(path_set_free) struct path_set paths = {0};
    TRY(path_set_collect(&paths, profile, &plan));
    CLEANUP(report_free) struct report report = report_build(&paths, &plan);

    console_end_progress();
    if (settings->header)
        header_print(profile_recording(profile), settings->show_info, out);
    else if (!settings->print.is_quiet)
        output_text(out, "# To display the perf.data header info, please use --header/--header-only options.\n#\n");
    if (report.sections.count)
        report_print(&report, &settings->print, out);
    TRY(output_flush(out));
    if (!settings->print.is_quiet)
        warn_of_gaps(settings, profile, &report);
    return NULL;
}

extern const struct command report_command;

static struct error *run_with(struct report_settings *settings, int argc, char **argv)
{
    TRY(options_parse(&report_command, settings, &argc, argv));
    if (argc)
        return error_hint(error_new("unexpected argument '%s'", argv[0]),
                          "Name a recording with -i FILE, or a function with -S NAME.");

    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&settings->input, settings->print.is_quiet, &profile));
    CLEANUP(output_free) struct output out = output_to(STDOUT_FILENO, "standard output");
    if (!settings->header_only)
        return print_report(settings, profile, &out);
    header_print(profile_recording(profile), settings->show_info, &out);
    return output_flush(&out);
}

static struct error *run_report(int argc, char **argv, UNUSED int *status)
{
    struct report_settings settings = {.graph = GRAPH_STYLE_DEFAULT, .max_stack = MAX_STACK_DEPTH};
    struct error *error = run_with(&settings, argc, argv);
    filter_free(&settings.filter);
    return error;
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the samples of a recording fell, and through which calls",
    .usage = "[-i FILE] [OPTIONS]",
    .description = "Prints a table with a row for each command, library and function, the heaviest first.\n"
                   "Where the recording has call chains, each row is followed by its call tree.",
    .groups = (const struct option_group[]){{input_options, FIELD(input)},
                                            {report_options, 0},
                                            {filter_options, FIELD(filter)},
                                            {lacking_options, 0},
                                            {0}},
    .run = run_report,
};
