
#include "cli/annotate_options.h"
#include "cli/annotate_text.h"
#include "cli/color_option.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/function_name.h"
#include "cli/input.h"
#include "cli/losses.h"
#include "cli/output_file.h"
#include "cli/pager.h"
#include "tui/annotate.h"

enum {
    NOTABLE_UNNAMED_PERCENT = 5
};

struct settings {
    struct input_settings input;
    struct annotate_settings annotate;
    struct filter filter;
    const char *symbol;
    double percent_limit;
    enum choice group, color;
    bool stdio, stdio2, tui;
    bool is_quiet, skip_missing, skip_empty;
};

static struct error *parse_percent(void *field, const struct option_use *use)
{
    char *end;
    double *percent = field;
    *percent = strtod(use->value, &end);
    if (end == use->value || *end || !(*percent >= 0 && *percent <= 100))
        return error_new("'%s' is not a percentage from 0 to 100", use->value);
    return NULL;
}

#define FIELD(member) offsetof(struct settings, member)
#define STYLE(member) OPTION_FLAG, FIELD(annotate.style.member), NULL

static const struct option_spec own_options[] = {
    {'s', "symbol", OPTION_STRING, FIELD(symbol), "FUNCTION", "annotate only this function"},
    {'d', "dsos", OPTION_CUSTOM, FIELD(filter.modules), "NAMES", "only functions in these programs and libraries",
     .parse = filter_parse_names},
    {'C', "cpu", OPTION_CUSTOM, FIELD(filter.cpus), "CPUS", "only samples taken on these CPUs, as in 0,4-7",
     .parse = filter_parse_numbers},
    {0, "percent-limit", OPTION_CUSTOM, FIELD(percent_limit), "PERCENT",
     "leave out functions with a smaller share of the recording", .parse = parse_percent},
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print text, with addresses (default, unless on a terminal)"},
    {0, "stdio2", OPTION_FLAG, FIELD(stdio2), NULL, "print text, with the offsets and arrows of the screen"},
    {0, "tui", OPTION_FLAG, FIELD(tui), NULL, "browse on the screen (default on a terminal)"},
    {0, "stdio-color", OPTION_CUSTOM, FIELD(color), "WHEN", "colour hot instructions: always, never or auto (default)",
     OPTION_VALUE_OPTIONAL | OPTION_NEGATABLE, color_option_parse, .choices = COLOR_CHOICES},
    {'n', "show-nr-samples", STYLE(shows_samples), "show numbers of samples, not percentages"},
    {0, "show-total-period", STYLE(shows_period), "show sums of periods, not percentages"},
    {'l', "print-line", STYLE(shows_locations), "rank the lines of source, and name them beside hot instructions"},
    {'P', "full-paths", STYLE(shows_full_paths), "show files with their folders"},
    {0, "group", OPTION_SWITCH, FIELD(group), NULL, "show events side by side (default: those recorded as a group)"},
    {0, "skip-empty", OPTION_FLAG, FIELD(skip_empty), NULL, "leave out events without samples"},
    {0, "skip-missing", OPTION_FLAG, FIELD(skip_missing), NULL, "pass in silence over functions whose code is absent"},
    {'q', "quiet", OPTION_FLAG, FIELD(is_quiet), NULL, "print no warnings"},
    {'D', "dump-raw-trace", OPTION_LACKING, .help = "Use 'sear report -D'."},
    {'m', "modules", OPTION_LACKING},
    {'v', "verbose", OPTION_LACKING},
    {0, "addr2line", OPTION_LACKING, .help = "sear reads line tables itself."},
    {0, "data-type", OPTION_LACKING},
    {0, "demangle-kernel", OPTION_LACKING},
    {0, "gtk", OPTION_LACKING},
    {0, "insn-stat", OPTION_LACKING},
    {0, "type-stat", OPTION_LACKING},
    {0},
};

static const struct option_group option_groups[] = {
    {own_options},
    {annotate_options, FIELD(annotate)},
    {input_options, FIELD(input)},
    {trace_choice_options, FIELD(input.trace)},
    {no_python_options, FIELD(input)},
    {0},
};

/* Otherwise the few named functions beside a stripped program would pass for its hottest. */
static void warn_of_unnamed_code(const struct hot_list *list)
{
    if (list->unnamed_percent >= NOTABLE_UNNAMED_PERCENT)
        console_say("%.0f%% of the samples are in code of '%s' that has no symbols, and cannot be annotated; "
                    "see sear doctor",
                    list->unnamed_percent, list->least_named->name);
}

static const char *scope_of(const struct settings *settings)
{
    return filter_is_empty(&settings->filter) ? "" : " that passes the filter";
}

/* A profile is read once, and the list needed no stacks, so the file is opened anew. */
static bool is_only_a_caller(const struct settings *settings)
{
    struct input_settings input = settings->input;
    if (!filter_is_empty(&settings->filter) || !is_plain_recording(input_path(&input)))
        return false;
    CLEANUP(profile_closep) struct profile *profile = NULL;
    CLEANUP(error_freep) struct error *failure = input_open(&input, true, &profile);
    return !failure && function_is_on_stacks(profile, settings->symbol);
}

static struct error *explain_no_match(const struct settings *settings, const struct hot_list *list)
{
    const char *path = input_path(&settings->input), *name = settings->symbol;
    if (!is_only_a_caller(settings))
        return function_suggest_names(
            error_new("'%s' holds no sample%s in a function called '%s'", path, scope_of(settings), name), list, name);
    return error_hint(error_new("'%s' has no sample of its own in '%s': all its time is in what it calls", name, path),
                      "'sear report --stdio -S NAME' shows those functions; annotate one of them.");
}

static bool has_function(const struct hot_list *list, const char *name)
{
    vec_foreach (hot, &list->functions)
        if (function_is_called(hot->function, name))
            return true;
    return false;
}

/* A name that no sampled symbol has stands for those that it is inlined into. */
static struct error *choose_by_name(const struct settings *settings, struct profile *profile, struct hot_list *list)
{
    const char *name = settings->symbol;
    bool is_symbol = has_function(list, name);
    size_t kept = 0;
    vec_foreach (hot, &list->functions)
        if (is_symbol ? function_is_called(hot->function, name) : function_has_inlined(profile, hot, name))
            list->functions.items[kept++] = *hot;
    if (!kept)
        return explain_no_match(settings, list);
    list->functions.count = kept;
    if (!is_symbol && !settings->is_quiet)
        console_say("'%s' is inlined, so this shows all of '%s'%s", name, list->functions.items[0].function->name,
                    kept > 1 ? " and the other functions that hold it" : "");
    return NULL;
}

/* Narrows the list to the functions that were asked for. */
static struct error *choose_functions(const struct settings *settings, struct profile *profile, struct hot_list *list)
{
    if (!list->functions.count)
        return error_new("'%s' holds no sample in a known function%s", input_path(&settings->input),
                         scope_of(settings));
    if (settings->symbol)
        TRY(choose_by_name(settings, profile, list));
    size_t kept = 0;
    vec_foreach (hot, &list->functions)
        if (hot_function_percent(hot) >= settings->percent_limit)
            list->functions.items[kept++] = *hot;
    list->functions.count = kept;
    if (!kept && !settings->is_quiet)
        console_say("no function reaches --percent-limit %g", settings->percent_limit);
    return NULL;
}

static struct error *print_text(const struct settings *settings, struct profile *profile, const struct hot_list *list)
{
    const struct annotation_style *style = &settings->annotate.style;
    struct annotation_options options = settings->annotate.options;
    options.without_source = style->hides_source && !style->shows_locations;
    CLEANUP(output_free) struct output out = console_output();
    pager_start(&out);
    return annotate_text_print(&(struct annotate_text_request){
        .profile = profile,
        .functions = list->functions.items,
        .count = list->functions.count,
        .options = &options,
        .printer = {style, settings->stdio2, color_is_wanted(settings->color, &out), &out},
        .is_quiet = settings->is_quiet,
        .skips_missing = settings->skip_missing,
    });
}

static struct error *show_screen(const struct settings *settings, struct profile *profile, const struct hot_list *list)
{
    CLEANUP(terminal_closep) struct terminal *terminal = NULL;
    TRY(terminal_open(&terminal));
    console_divert(terminal_notifier(terminal));
    const struct hot_function *hottest = list->functions.items;
    struct annotate_source source = {profile, &settings->annotate.options, settings->annotate.style,
                                     hot_section_weights(hottest->section)};
    struct error *error = NULL;
    if (list->functions.count == 1)
        error = annotate_screen_run(terminal, &source, hottest->function);
    else
        annotate_choice_run(terminal, &source, list);
    console_divert(NULL);
    return error;
}

static struct error *annotate(struct settings *settings)
{
    static const enum event_grouping groupings[] = {
        [CHOICE_UNSET] = GROUPING_AS_RECORDED, [CHOICE_NO] = GROUPING_NONE, [CHOICE_YES] = GROUPING_FORCED};
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&settings->input, settings->is_quiet, &profile));
    CLEANUP(hot_list_free) struct hot_list list = {0};
    struct hot_list_options options = {&settings->filter, groupings[settings->group], settings->skip_empty};
    bool is_on_screen = (settings->tui || !(settings->stdio || settings->stdio2)) && terminal_is_available();
    TRY(hot_list_collect(&list, profile, &options));
    console_end_progress();
    if (!settings->is_quiet) {
        warn_of_losses(profile);
        if (!settings->symbol)
            warn_of_unnamed_code(&list);
    }
    TRY(choose_functions(settings, profile, &list));
    if (is_on_screen && list.functions.count)
        return show_screen(settings, profile, &list);
    return print_text(settings, profile, &list);
}

static void settings_free(struct settings *settings)
{
    filter_free(&settings->filter);
}

static struct error *run_annotate(struct invocation *call)
{
    CLEANUP(settings_free) struct settings settings = {0};
    TRY(options_parse(&annotate_command, &settings, call));
    int operands = settings.symbol ? 0 : 1;
    TRY(options_limit_operands(call, operands, "Name one function, and a recording with -i FILE."));
    if (call->argc)
        settings.symbol = call->argv[0];
    if (settings.annotate.options.prefix_strip && !settings.annotate.options.prefix)
        return error_new("--prefix-strip needs --prefix");
    struct error *error = annotate(&settings);
    if (call->argc && is_plain_recording(call->argv[0]))
        return error_hint(error, "To read that recording, write -i %s.", call->argv[0]);
    return error;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show the instructions and source of hot functions, with their shares of the samples",
    .usage = "[-i FILE] [OPTIONS] [FUNCTION]",
    .description = "Disassembles a function and gives each instruction its share of the function's samples.\n"
                   "Source is shown where the binary has line tables. With no name, it takes every sampled function,\n"
                   "the hottest first.",
    .groups = option_groups,
    .operand = {.value = "FUNCTION"},
    .run = run_annotate,
};
