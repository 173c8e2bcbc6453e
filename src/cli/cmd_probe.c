#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/pager.h"
#include "events/probe/filter.h"
#include "view/probe.h"

enum {
    DEFAULT_MOST_PROBES = 128
};

enum action {
    ACTION_NONE,
    ACTION_CHANGE, /* --add and --del, which go together */
    ACTION_DEFINE,
    ACTION_LIST,
    ACTION_LINES,
    ACTION_VARIABLES,
    ACTION_FUNCTIONS
};

struct probe_settings {
    enum action action;
    VEC(const char *) descriptions;
    const char *selection; /* the filter of --del, --list or --funcs */
    struct probe_options options;
    struct probe_listing listing;
    uint64_t namespace_pid;
    bool force, dry_run, quiet, demangles_kernel;
    int verbosity;
    struct arena arena;
};

static void settings_free(struct probe_settings *settings)
{
    vec_free(&settings->descriptions);
    arena_free(&settings->arena);
}

static struct error *parse_action(void *field, const struct option_use *use)
{
    static const enum action actions[] = {
        ['a'] = ACTION_CHANGE, ['d'] = ACTION_CHANGE,    ['D'] = ACTION_DEFINE,   ['l'] = ACTION_LIST,
        ['L'] = ACTION_LINES,  ['V'] = ACTION_VARIABLES, ['F'] = ACTION_FUNCTIONS};
    struct probe_settings *settings = field;
    unsigned char letter = (unsigned char)use->spec->letter;
    if (settings->action && settings->action != actions[letter])
        return error_new("only --add and --del go together; --%s is a command of its own", use->spec->name);
    settings->action = actions[letter];
    if (!strchr("dlF", letter)) {
        vec_push(&settings->descriptions, use->value);
    } else if (use->value) {
        TRY(probe_filter_check(use->value));
        settings->selection =
            settings->selection ? arena_printf(&settings->arena, "%s|%s", settings->selection, use->value) : use->value;
    }
    return NULL;
}

#define AT(member) offsetof(struct probe_settings, member)

static const struct option_spec probe_options[] = {
    {'a', "add", OPTION_CUSTOM, 0, "PROBE", "add a probe", 0, parse_action},
    {'d', "del", OPTION_CUSTOM, 0, "[GROUP:]EVENT", "delete the probes that match", 0, parse_action},
    {'D', "definition", OPTION_CUSTOM, 0, "PROBE", "print what --add would write to tracefs", 0, parse_action},
    {'l', "list", OPTION_CUSTOM, 0, "[GROUP:]EVENT", "list the probes", OPTION_VALUE_OPTIONAL, parse_action},
    {'L', "line", OPTION_CUSTOM, 0, "LINES", "show the lines that can be probed", 0, parse_action},
    {'V', "vars", OPTION_CUSTOM, 0, "POINT", "show the variables that can be fetched there", 0, parse_action},
    {'F', "funcs", OPTION_CUSTOM, 0, "FILTER", "list the functions", OPTION_VALUE_OPTIONAL, parse_action},
    {'x', "exec", OPTION_STRING, AT(options.program), "FILE", "probe this program or library"},
    {'m', "module", OPTION_STRING, AT(options.module), "NAME|FILE", "probe this kernel module"},
    {'k', "vmlinux", OPTION_STRING, AT(options.search.vmlinux), "FILE", "the kernel with its debug information"},
    {'s', "source", OPTION_STRING, AT(options.source_directory), "DIR", "where the sources are"},
    {'f', "force", OPTION_FLAG, AT(force), NULL, "add a probe under a numbered name if its name is in use"},
    {'n', "dry-run", OPTION_FLAG, AT(dry_run), NULL, "add and delete nothing"},
    {'q', "quiet", OPTION_FLAG, AT(quiet), NULL, "print no messages but errors"},
    {'v', "verbose", OPTION_COUNT, AT(verbosity), NULL, "also print what is written to tracefs"},
    {0, "filter", OPTION_STRING, AT(listing.filter), "FILTER", "which names --funcs and --vars show"},
    {0, "externs", OPTION_FLAG, AT(listing.shows_globals), NULL, "with --vars, show global variables too"},
    {0, "range", OPTION_FLAG, AT(listing.shows_ranges), NULL, "with --vars, show where each has a value"},
    {0, "no-inlines", OPTION_FLAG, AT(options.no_inlines), NULL, "leave out inlined copies"},
    {0, "max-probes", OPTION_NUMBER, AT(options.most_probes), "N", "the most places for one probe (default: 128)"},
    {0, "demangle", OPTION_FLAG, AT(listing.demangles), NULL, "demangle a program's functions (the default)"},
    {0, "demangle-kernel", OPTION_FLAG, AT(demangles_kernel), NULL, "demangle the kernel's functions"},
    {0, "symfs", OPTION_STRING, AT(options.search.symfs), "DIR", "look for debug files under this directory"},
    {0, "target-ns", OPTION_NUMBER, AT(namespace_pid), "PID", "the path of -x is as this process sees it"},
    {0, "cache", OPTION_LACKING, .help = "sear keeps no cache of probes: name a marker's file with -x."},
    {0, "bootconfig", OPTION_LACKING},
    {0},
};

static struct error *define_all(struct probe_settings *settings, struct probe_target *target, probes *list)
{
    struct probe_spec *specs = arena_alloc(&settings->arena, settings->descriptions.count * sizeof *specs);
    for (size_t i = 0; i < settings->descriptions.count; i++)
        TRY(probe_parse(settings->descriptions.items[i], &settings->arena, &specs[i]));
    TRY(probe_target_open(target, &settings->options));
    for (size_t i = 0; i < settings->descriptions.count; i++)
        TRY(probe_define(target, &specs[i], list));
    return NULL;
}

static void write_definitions(const probes *list, const char *prefix, struct output *out)
{
    vec_foreach (probe, list) {
        AUTO_FREE char *line = probe_definition(probe);
        output_printf(out, "%s%s\n", prefix, line);
    }
}

/* Leaves in the registry those that remain. One that is in use does not keep the others from being deleted. */
static struct error *delete_selected(const struct probe_settings *settings, struct probe_registry *registry,
                                     struct output *messages)
{
    CLEANUP(error_freep) struct error *first_error = NULL;
    size_t kept = 0;
    struct probe previous = {.group = "", .event = ""};
    vec_foreach (probe, &registry->existing) {
        /* An event that has several places is listed once for each. */
        if (text_equals(probe->group, previous.group) && text_equals(probe->event, previous.event))
            continue;
        if (!probe_is_selected(probe, settings->selection)) {
            registry->existing.items[kept++] = *probe;
            continue;
        }
        previous = *probe;
        struct error *error = settings->dry_run ? NULL : probe_registry_delete(registry, probe);
        if (!error)
            output_printf(messages, "Removed event: %s:%s\n", probe->group, probe->event);
        if (first_error)
            error_free(error);
        else
            first_error = error;
    }
    registry->existing.count = kept;
    if (!*previous.event && !settings->descriptions.count)
        return error_hint(error_new("no probe matches '%s'", settings->selection), "--list shows the probes.");
    return TAKE(first_error);
}

static struct error *change(struct probe_settings *settings, struct probe_target *target, struct output *messages)
{
    AUTO_VEC probes list = {0};
    CLEANUP(probe_registry_close) struct probe_registry registry = {0};
    if (settings->descriptions.count) {
        TRY(define_all(settings, target, &list));
        TRY(probe_target_check_running(target));
    }
    TRY(probe_registry_open(&registry));
    if (settings->selection)
        TRY(delete_selected(settings, &registry, messages));
    if (!list.count)
        return NULL;
    TRY(probe_registry_name(&registry, &list, settings->force));
    if (settings->verbosity)
        write_definitions(&list, "Writing event: ", messages);
    if (!settings->dry_run)
        TRY(probe_registry_add(&registry, &list, settings->options.search.notifier));
    probe_write_added(target, &list, messages);
    return NULL;
}

static struct error *change_and_tell(struct probe_settings *settings, struct probe_target *target)
{
    CLEANUP(output_free) struct output messages = {0};
    struct error *error = change(settings, target, &messages);
    CLEANUP(output_free) struct output terminal = output_to(STDERR_FILENO, "standard error");
    if (!settings->quiet)
        output_text(&terminal, output_string(&messages));
    error_free(output_flush(&terminal));
    return error;
}

static struct error *show_source(struct probe_settings *settings, struct probe_target *target, struct output *out)
{
    bool shows_lines = settings->action == ACTION_LINES;
    TRY(probe_target_open(target, &settings->options));
    vec_foreach (text, &settings->descriptions) {
        struct probe_spec spec;
        TRY((shows_lines ? probe_parse_lines : probe_parse)(*text, &settings->arena, &spec));
        TRY(shows_lines ? probe_write_lines(target, &spec, out)
                        : error_wrap(probe_write_variables(target, &spec, &settings->listing, out), "%s", *text));
    }
    return NULL;
}

static struct error *act(struct probe_settings *settings, struct output *out)
{
    CLEANUP(probe_target_close) struct probe_target target = {0};
    CLEANUP(probe_registry_close) struct probe_registry registry = {0};
    AUTO_VEC probes list = {0};
    switch (settings->action) {
    case ACTION_NONE:
        return error_hint(error_new("no probe was given"), "`sear probe --help` shows the forms.");
    case ACTION_CHANGE:
        return change_and_tell(settings, &target);
    case ACTION_DEFINE:
        TRY(define_all(settings, &target, &list));
        TRY(probe_registry_name(&registry, &list, false));
        write_definitions(&list, "", out);
        return NULL;
    case ACTION_LIST:
        TRY(probe_registry_open(&registry));
        probe_write_existing(&registry.existing, settings->options, settings->selection ? settings->selection : "*",
                             out);
        return NULL;
    case ACTION_FUNCTIONS:
        TRY(probe_target_open(&target, &settings->options));
        pager_start(out);
        probe_write_functions(&target, &settings->listing, out);
        return NULL;
    default:
        return show_source(settings, &target, out);
    }
}

/* An absolute path names the target. The other words are one probe, so that its arguments need no quotes. */
static struct error *take_operands(struct probe_settings *settings, char **words)
{
    struct probe_options *options = &settings->options;
    if (*words && **words == '/' && !options->program && !options->module && access(*words, F_OK) == 0) {
        *(strstr(text_base_name(*words), ".ko") ? &options->module : &options->program) = *words;
        words++;
    }
    if (!*words)
        return NULL;
    if (settings->action && settings->action != ACTION_CHANGE)
        return error_hint(error_new("unexpected argument '%s'", *words), "Quote a probe together with its arguments.");
    settings->action = ACTION_CHANGE;
    const char *text = *words;
    while (*++words)
        text = arena_printf(&settings->arena, "%s %s", text, *words);
    vec_push(&settings->descriptions, text);
    return NULL;
}

static struct error *settle(struct probe_settings *settings)
{
    struct probe_listing *listing = &settings->listing;
    bool lists_functions = settings->action == ACTION_FUNCTIONS;
    if (settings->options.program && settings->options.module)
        return error_new("-x and -m exclude each other");
    if (settings->quiet && settings->verbosity)
        return error_new("-q and -v exclude each other");
    if (settings->namespace_pid && !(settings->options.program && *settings->options.program == '/'))
        return error_new("--target-ns needs -x with an absolute path");
    if (settings->action != ACTION_VARIABLES &&
        (listing->shows_globals || listing->shows_ranges || (listing->filter && !lists_functions)))
        return error_new("--externs and --range are for --vars, and --filter is for --vars and --funcs");
    if (settings->namespace_pid)
        settings->options.root = arena_printf(&settings->arena, "/proc/%ju/root", (uintmax_t)settings->namespace_pid);
    settings->options.search.notifier = console_notifier(settings->quiet);
    if (!settings->options.program)
        listing->demangles = settings->demangles_kernel;
    if (lists_functions && settings->selection)
        listing->filter = listing->filter
                              ? arena_printf(&settings->arena, "(%s)&(%s)", listing->filter, settings->selection)
                              : settings->selection;
    if (!listing->filter)
        listing->filter = lists_functions ? "!_* | _Z*" : "!__k???tab_* & !__crc_*";
    return probe_filter_check(listing->filter);
}

static struct error *run_probe(struct invocation *call)
{
    CLEANUP(settings_free)
    struct probe_settings settings = {.options.most_probes = DEFAULT_MOST_PROBES, .listing.demangles = true};
    TRY(options_parse(&probe_command, &settings, call));
    TRY(take_operands(&settings, call->argv));
    TRY(settle(&settings));
    CLEANUP(output_free) struct output out = console_output();
    TRY(act(&settings, &out));
    if (out.size)
        pager_start(&out);
    return output_flush(&out);
}

const struct command probe_command = {
    .name = "probe",
    .summary = "Define tracepoints in the kernel or in a program",
    .usage = "[OPTIONS] PROBE\n"
             "[OPTIONS] --add PROBE | --definition PROBE | --del EVENT | --list [EVENT]\n"
             "[OPTIONS] --line LINES | --vars POINT | --funcs [FILTER]",
    .description = "A PROBE is [[GROUP:]EVENT=]POINT [[NAME=]ARGUMENT[:TYPE]...].\n"
                   "A POINT is FUNCTION[@FILE][:LINE|+OFFSET|%return|;PATTERN], FILE:LINE, FILE;PATTERN or "
                   "%sdt_PROVIDER:MARKER. An ARGUMENT is a variable with its members and indexes, $params, $vars, "
                   "$retval or a %register.",
    .groups = (const struct option_group[]){{probe_options, 0}, {0}},
    .operand = {.value = "FUNCTION"},
    .run = run_probe,
};
