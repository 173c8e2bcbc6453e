#include "cli/top_options.h"

#include "base/text.h"

enum {
    DEFAULT_DELAY_MS = 2000,
    LONGEST_DELAY_SECONDS = 86400
};

/* The recorder hands over its samples four times a second. */
#define SHORTEST_DELAY_SECONDS 0.25

#define FIELD(name) offsetof(struct top_settings, name)
#define RECORDER(name) FIELD(record.recorder.name)
#define REPORT(name) FIELD(report.name)

/* Hands the value to the custom option of another command that has the same name, or else the same letter. */
static struct error *parse_as_in(const struct option_group *groups, void *settings, const struct option_use *use)
{
    const struct option_spec *own = use->spec;
    foreach_option (group, spec, &(struct command){.groups = groups}) {
        if (own->name ? spec->name && text_equals(spec->name, own->name) : spec->letter == own->letter)
            return spec->parse((char *)settings + group->offset + spec->offset,
                               &(struct option_use){spec, use->value, use->negated});
    }
    abort();
}

static struct error *parse_as_record(void *field, const struct option_use *use)
{
    struct top_settings *settings = field;
    return parse_as_in((const struct option_group[]){{record_options}, {0}}, &settings->record, use);
}

static struct error *parse_as_report(void *field, const struct option_use *use)
{
    struct top_settings *settings = field;
    return parse_as_in(report_option_groups, &settings->report, use);
}

/* The length of "fp", "dwarf,8192" and their like at the start of the text, or 0. */
static size_t method_length(const char *text)
{
    size_t length = strcspn(text, ",");
    AUTO_FREE char *word = xstrndup(text, length);
    if (!text_equals(word, "fp") && !text_equals(word, "dwarf") && !text_equals(word, "lbr"))
        return 0;
    size_t digits = text[length] ? strspn(text + length + 1, "0123456789") : 0;
    return digits ? length + 1 + digits : length;
}

static struct error *parse_call_graph(void *field, const struct option_use *use)
{
    struct top_settings *settings = field;
    struct history *history = &settings->record.recorder.sampling.history;
    size_t length = method_length(use->value);
    AUTO_FREE char *method = xstrndup(use->value, length);
    if (length)
        TRY(history_parse_call_graph(history, method));
    else if (history->call_graph == CALL_GRAPH_NONE)
        history->call_graph = CALL_GRAPH_BEST;
    const char *style = use->value + length + (use->value[length] == ',');
    return *style ? graph_style_parse(&settings->report.graph, style) : NULL;
}

static struct error *parse_delay(void *field, const struct option_use *use)
{
    char *end;
    double seconds = strtod(use->value, &end);
    if (*end || !(seconds >= SHORTEST_DELAY_SECONDS && seconds <= LONGEST_DELAY_SECONDS))
        return error_hint(error_new("'%s' is not a delay between updates", use->value), "Give seconds, from %g to %d.",
                          SHORTEST_DELAY_SECONDS, LONGEST_DELAY_SECONDS);
    *(uint64_t *)field = (uint64_t)(seconds * 1000);
    return NULL;
}

static const struct option_spec sampling_options[] = {
    {'p', "pid", OPTION_STRING, RECORDER(target.pids), "PIDS", "watch these processes, and what they start"},
    {'t', "tid", OPTION_STRING, RECORDER(target.tids), "TIDS", "watch these threads"},
    {'u', "uid", OPTION_STRING, RECORDER(target.user), "USER", "watch the running processes of this user"},
    {'a', "all-cpus", OPTION_FLAG, RECORDER(target.all_cpus), NULL, "watch the whole machine (default)"},
    {'C', "cpu", OPTION_STRING, RECORDER(target.cpus), "CPUS", "watch all that runs on these CPUs, such as 0,2-3"},
    {'i', "no-inherit", OPTION_FLAG, RECORDER(sampling.no_inherit), NULL, "leave out new threads and children"},
    {'e', "event", OPTION_CUSTOM, 0, "EVENT", "what to sample (default: cycles, or else cpu-clock)",
     .parse = parse_as_record},
    {0, "filter", OPTION_CUSTOM, FIELD(record.recorder), "FILTER", "keep only such hits of the last -e's tracepoints",
     .parse = record_parse_qualifier},
    {'F', "freq", OPTION_CUSTOM, 0, "HZ", "samples per second, or max (default: 4000)", .parse = parse_as_record},
    {'c', "count", OPTION_CUSTOM, 0, "N", "take a sample every N events", .parse = parse_as_record},
    {'g', NULL, OPTION_CUSTOM, 0, NULL, "show call stacks: dwarf, but fp for whole CPUs", .parse = parse_as_record},
    {0, "call-graph", OPTION_CUSTOM, 0, "[METHOD,]STYLE", "fp, dwarf[,SIZE] or lbr, and a style as in report -g",
     .parse = parse_call_graph, .choices = "fp dwarf lbr"},
    {0, "no-bpf-event", OPTION_FLAG, RECORDER(sampling.no_bpf_events), NULL, "do not look up BPF programs"},
    {0, "no-python", OPTION_FLAG, RECORDER(no_python), NULL, "leave Python's frames out of the stacks", OPTION_OWN},
    {'m', "mmap-pages", OPTION_CUSTOM, 0, "PAGES", "the buffer of each CPU, in pages or as in 16M",
     .parse = parse_as_record},
    {0},
};

static const struct option_spec display_options[] = {
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print a table at each update (default without a terminal)"},
    {0, "tui", OPTION_FLAG, FIELD(tui), NULL, "show the interactive screen (default on a terminal)"},
    {'d', "delay", OPTION_CUSTOM, FIELD(delay_ms), "SECONDS", "between updates (default: 2)", .parse = parse_delay},
    {'z', "zero", OPTION_FLAG, FIELD(zeroes), NULL, "show only the samples since the last update"},
    {'E', "entries", OPTION_NUMBER, FIELD(entries), "N", "rows of a printed table (default: as many as fit)"},
    {'s', "sort", OPTION_STRING, REPORT(arrangement.sort), "KEYS", "as in report (default: dso,symbol)"},
    {0, "fields", OPTION_STRING, REPORT(arrangement.fields), "FIELDS", "the columns, as in report"},
    {'H', "hierarchy", OPTION_FLAG, REPORT(arrangement.is_hierarchy), NULL, "nest the rows, a level for each sort key"},
    {0, "children", OPTION_SWITCH, REPORT(children), NULL, "with -g, also charge a function for its calls (default)"},
    {'n', "show-nr-samples", OPTION_FLAG, REPORT(arrangement.with_samples), NULL, "add a column with sample counts"},
    {0, "show-total-period", OPTION_FLAG, REPORT(arrangement.with_period), NULL, "add a column with summed periods"},
    {'w', "column-widths", OPTION_CUSTOM, 0, "WIDTHS", "the width of each column, as in 8,0,20; 0 is automatic",
     .parse = parse_as_report},
    {0, "group-sort-idx", OPTION_NUMBER, REPORT(group_sort_index), "N", "rank by this event of a group, from 0"},
    {0, "max-stack", OPTION_NUMBER, REPORT(max_stack), "N", "keep N frames of each stack"},
    {0, "ignore-callees", OPTION_CUSTOM, 0, "REGEX", "charge these functions with all that they call",
     .parse = parse_as_report},
    {0, "raw-trace", OPTION_FLAG, REPORT(keys.is_raw_trace), NULL, "show the fields of tracepoints unformatted"},
    {'v', "verbose", OPTION_COUNT, REPORT(verbosity), NULL, "show the paths of libraries, and addresses"},
    {0},
};

static const struct option_spec row_options[] = {
    {'K', "hide_kernel_symbols", OPTION_FLAG, FIELD(hidden.kernel), NULL, "leave out samples in the kernel"},
    {'U', "hide_user_symbols", OPTION_FLAG, FIELD(hidden.user), NULL, "leave out samples in user code"},
    {0, "comms", OPTION_CUSTOM, 0, "NAMES", "only threads with these names", .parse = parse_as_report},
    {0, "dsos", OPTION_CUSTOM, 0, "NAMES", "only code in these programs and libraries", .parse = parse_as_report},
    {0, "symbols", OPTION_CUSTOM, 0, "FUNCTIONS", "only these functions", .parse = parse_as_report},
    {0, "percent-limit", OPTION_CUSTOM, 0, "PERCENT", "leave out rows and call chains below this share",
     .parse = parse_as_report},
    {0, "percentage", OPTION_CUSTOM, 0, "BASE",
     "shares of all samples (absolute, the default) or of the filtered ones (relative)", .parse = parse_as_report,
     .choices = "absolute relative"},
    {'k', "vmlinux", OPTION_STRING, REPORT(input.profile.search.vmlinux), "FILE",
     "take the kernel's names from this image"},
    {0, "python-dispatch", OPTION_FLAG, REPORT(input.keeps_python_dispatch), NULL,
     "keep the interpreter's own frames between Python's", OPTION_OWN},
    {0, "ignore-vmlinux", OPTION_FLAG, REPORT(input.profile.search.ignore_vmlinux), NULL, "look for no kernel image"},
    {0, "kallsyms", OPTION_STRING, REPORT(input.profile.search.kallsyms), "FILE",
     "take the kernel's names from this copy of /proc/kallsyms"},
    {0},
};

static const struct option_spec lacking_options[] = {
    {0, "addr2line", OPTION_LACKING},
    {0, "all-cgroups", OPTION_LACKING},
    {'b', "branch-any", OPTION_LACKING},
    {'j', "branch-filter", OPTION_LACKING},
    {0, "branch-history", OPTION_LACKING},
    {'G', "cgroup", OPTION_LACKING},
    {'f', "count-filter", OPTION_LACKING, .help = "Use --percent-limit or -E."},
    {0, "demangle-kernel", OPTION_LACKING},
    {'D', "dump-symtab", OPTION_LACKING},
    {0, "force", OPTION_LACKING},
    {0, "namespaces", OPTION_LACKING},
    {0, "num-thread-synthesize", OPTION_LACKING},
    {0, "overwrite", OPTION_LACKING},
    {0, "proc-map-timeout", OPTION_LACKING},
    {'r', "realtime", OPTION_LACKING},
    {0, "show-on-off-events", OPTION_LACKING},
    {0, "stitch-lbr", OPTION_LACKING},
    {0, "switch-off", OPTION_LACKING},
    {0, "switch-on", OPTION_LACKING},
    {0, "sym-annotate", OPTION_LACKING, .help = "Press 'a' on the function's row."},
    {0},
};

const struct option_group top_option_groups[] = {
    {sampling_options}, {display_options}, {row_options}, {annotate_options, FIELD(annotate)}, {lacking_options}, {0},
};

struct error *top_settings_init(struct top_settings *settings, const struct config *config)
{
    *settings = (struct top_settings){.record = {.config = config, .no_build_id_cache = true},
                                      .report = REPORT_SETTINGS_DEFAULT,
                                      .delay_ms = DEFAULT_DELAY_MS};
    settings->report.arrangement.default_sort = "dso,symbol";
    settings->report.input.profile.input.path = "-";

    bool sums_children = true;
    TRY(config_get_bool(config, "top.children", &sums_children));
    settings->report.children = sums_children ? CHOICE_YES : CHOICE_NO;
    return NULL;
}

void top_settings_free(struct top_settings *settings)
{
    record_settings_free(&settings->record);
    report_settings_free(&settings->report);
}
