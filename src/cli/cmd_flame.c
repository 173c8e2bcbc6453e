#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/closing_line.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/fleet_input.h"
#include "cli/output_file.h"
#include "cli/record_options.h"
#include "cli/record_slips.h"
#include "cli/stack_input.h"
#include "view/doctor/figures.h"
#include "view/flame/folded.h"
#include "view/flame/from_profile.h"
#include "view/flame/svg.h"

struct flame_settings {
    struct input_settings input;
    struct record_settings record;
    struct fleet_settings fleet;
    struct filter filter;
    const char *output, *title, *old_path;
    bool folded;
    char *const *command; /* empty unless one is to be recorded */
    struct page *page;    /* NULL unless the output is HTML */
    struct arena strings;
};

struct outcome {
    bool is_recorded;
    struct recorder_summary capture; /* if so */
    struct quality quality;
    bool is_judged; /* only one recording has a quality */
};

static void outcome_free(struct outcome *outcome)
{
    quality_free(&outcome->quality);
}

#define AT(member) offsetof(struct flame_settings, member)

/* The filters' usual letters belong to the options for recording here. */
static const struct option_spec flame_options[] = {
    {'o', "output", OPTION_STRING, AT(output), "FILE", "where to write (flame.svg); .html gives the viewer, - prints"},
    {0, "title", OPTION_STRING, AT(title), "TEXT", "the picture's title", OPTION_OWN},
    {0, "folded", OPTION_FLAG, AT(folded), NULL, "print folded stacks instead of a picture", OPTION_OWN},
    {0, "diff", OPTION_STRING, AT(old_path), "OLD", "colour by the change since this profile", OPTION_OWN},
    {0, "comms", OPTION_CUSTOM, AT(filter.comms), "NAMES", "only threads with these names",
     .parse = filter_parse_names},
    {0, "dsos", OPTION_CUSTOM, AT(filter.modules), "NAMES", "only samples in these files", .parse = filter_parse_names},
    {0, "symbols", OPTION_CUSTOM, AT(filter.symbols), "FUNCTIONS", "only samples in these functions",
     .parse = filter_parse_names},
    {0, "time", OPTION_CUSTOM, AT(filter.times), "SPANS", "only these times", .parse = filter_parse_times},
    {0},
};

static void flame_settings_free(struct flame_settings *settings)
{
    record_settings_free(&settings->record);
    fleet_settings_free(&settings->fleet);
    filter_free(&settings->filter);
    page_freep(&settings->page);
    arena_free(&settings->strings);
}

static bool records(const struct flame_settings *settings)
{
    return !settings->input.profile.input.path && !fleet_is_source(&settings->fleet) &&
           (settings->command[0] || record_has_target(&settings->record));
}

static bool sets_sampling(const struct sampling_options *sampling)
{
    return sampling->frequency || sampling->period || sampling->history.call_graph != CALL_GRAPH_BEST ||
           sampling->ring_size || sampling->off_cpu;
}

/* In an existing recording, the options that say what to observe choose among what was observed. */
static struct error *settle_reading(struct flame_settings *settings)
{
    const struct recorder_options *recorder = &settings->record.recorder;
    if (settings->command[0])
        return error_new("there is both a recording to read and a command to record, '%s'", settings->command[0]);
    if (sets_sampling(&recorder->sampling))
        return error_hint(error_new("an option says how to record, but there is nothing to record"),
                          "Give a command after --, or a process with -p.");
    if (recorder->events.count > 1)
        return error_new("a flame graph shows one event, and -e names several");
    if (recorder->target.pids)
        TRY(number_list_parse(&settings->filter.pids, recorder->target.pids));
    if (recorder->target.tids)
        TRY(number_list_parse(&settings->filter.tids, recorder->target.tids));
    return recorder->target.cpus ? number_list_parse(&settings->filter.cpus, recorder->target.cpus) : NULL;
}

/* Where the result goes to standard output, the command's own output goes to standard error. */
static struct error *record_aside(const struct flame_settings *settings, const char *path, int result_fd,
                                  struct recorder_summary *summary)
{
    AUTO_CLOSE int saved = result_fd == STDOUT_FILENO ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (saved >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    struct error *error = record_run(&settings->record, path, settings->command, summary);
    if (saved >= 0)
        dup2(saved, STDOUT_FILENO);
    return error;
}

/* The recording loses its name as soon as it is open for reading. */
static struct error *record_and_open(struct flame_settings *settings, int result_fd, struct profile **profile,
                                     struct recorder_summary *summary)
{
    const char *parent = temporary_folder();
    AUTO_FREE char *folder = xasprintf("%s/sear-XXXXXX", parent);
    if (!mkdtemp(folder))
        return error_hint(error_system(errno, "cannot make a folder in %s", parent), "Set TMPDIR to another place.");
    AUTO_FREE char *path = xasprintf("%s/perf.data", folder);

    settings->record.recorder.caches_only_lost = true;
    struct error *error = record_aside(settings, path, result_fd, summary);
    if (!error) {
        settings->input.profile.input.path = arena_strdup(&settings->strings, path);
        error = input_open(&settings->input, settings->record.quiet, profile);
    }
    unlink(path);
    rmdir(folder);
    return error;
}

/* A comparison is made of trees, and only then becomes a page. */
static struct page *page_to_fill(const struct flame_settings *settings)
{
    return settings->old_path ? NULL : settings->page;
}

static struct stack_request request_of(struct flame_settings *settings)
{
    const struct recorder_options *recorder = &settings->record.recorder;
    settings->input.hides_python = recorder->no_python;
    return (struct stack_request){&settings->input, &settings->filter,
                                  recorder->events.count ? recorder->events.items[0] : NULL, settings->record.quiet,
                                  .page = page_to_fill(settings)};
}

static struct error *read_inputs(struct flame_settings *settings, struct flame_tree *tree, struct outcome *outcome)
{
    struct stack_request request = request_of(settings);
    if (fleet_is_source(&settings->fleet))
        return fleet_read_tree(&settings->fleet, &request, tree);
    struct input_paths paths = input_paths(&settings->input);
    return stack_input_read_tree(&request, paths.items, paths.count, tree, &outcome->quality, &outcome->is_judged);
}

static struct error *fill_tree(struct flame_settings *settings, int result_fd, struct flame_tree *tree,
                               struct outcome *outcome)
{
    if (!records(settings))
        return read_inputs(settings, tree, outcome);
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(record_and_open(settings, result_fd, &profile, &outcome->capture));
    struct flame_source source = {&settings->filter, .notifier = console_notifier_once(settings->record.quiet)};
    outcome->is_judged = true;
    if (page_to_fill(settings))
        return page_from_profile(settings->page, profile, &(struct page_options){source}, &outcome->quality);
    return flame_from_profile(tree, profile, &source, &outcome->quality);
}

/* The older profile is read first, so that a slip in its name costs no recording. */
static struct error *fill_compared(struct flame_settings *settings, int result_fd, struct flame_tree *tree,
                                   struct flame_diff *diff, struct outcome *outcome)
{
    CLEANUP(flame_tree_freep) struct flame_tree *old = flame_tree_new();
    CLEANUP(outcome_free) struct outcome old_outcome = {0};
    old->keeps_portions = tree->keeps_portions = true;
    struct stack_request request = request_of(settings);
    TRY(stack_input_read_tree(&request, &settings->old_path, 1, old, &old_outcome.quality, &old_outcome.is_judged));
    if (records(settings) && old->measure.event && text_equals(old->measure.event, WALL_CLOCK_NAME))
        settings->record.recorder.sampling.off_cpu = true;
    TRY(fill_tree(settings, result_fd, tree, outcome));
    return flame_diff_make(diff, old, tree);
}

static const char *title_of(struct flame_settings *settings)
{
    if (settings->title)
        return settings->title;
    if (fleet_is_source(&settings->fleet))
        return fleet_title(&settings->fleet, &settings->strings);
    struct input_paths paths = input_paths(&settings->input);
    if (!records(settings) && paths.count > 1)
        return arena_printf(&settings->strings, "%s and %zu more", text_base_name(paths.items[0]), paths.count - 1);
    if (!records(settings))
        return text_equals(input_path(&settings->input), "-") ? "Flame graph"
                                                              : text_base_name(input_path(&settings->input));
    const char *title = settings->command[0];
    if (record_has_target(&settings->record))
        return "Flame graph";
    for (char *const *word = settings->command + 1; *word; word++)
        title = arena_printf(&settings->strings, "%s %s", title, *word);
    return title;
}

static void explain_emptiness(const struct flame_settings *settings)
{
    const char *advice = input_advice_on_pipe(input_path(&settings->input));
    if (records(settings))
        console_say("there are no samples to draw; record for longer, or at a higher rate with -F");
    else
        console_say("there are no samples to draw%s%s", advice ? ". " : "", advice ? advice : "");
}

static struct error *draw(struct flame_settings *settings, int fd, const char *destination, struct outcome *outcome)
{
    const char *title = title_of(settings);
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    CLEANUP(flame_diff_free) struct flame_diff diff = {0};
    if (!records(settings))
        TRY(settle_reading(settings));
    if (settings->old_path) {
        TRY(fill_compared(settings, fd, tree, &diff, outcome));
    } else {
        TRY(fill_tree(settings, fd, tree, outcome));
        flame_tree_finish(tree);
    }
    console_end_progress();
    const struct flame_diff *changes = diff.nodes ? &diff : NULL;
    if (settings->page && (changes || !outcome->is_judged))
        page_from_tree(settings->page, tree, changes);
    if ((settings->page ? page_is_empty(settings->page) : flame_tree_is_empty(tree)) && !settings->record.quiet)
        explain_emptiness(settings);

    CLEANUP(output_free) struct output out = output_to(fd, destination);
    if (settings->folded)
        flame_write_folded(tree, changes, &out);
    else if (settings->page)
        page_write(settings->page, title, &out);
    else
        flame_write_svg(tree, changes, title, &out);
    return output_flush(&out);
}

static struct error *draw_to_file(struct flame_settings *settings, const char *path, struct outcome *outcome)
{
    struct input_paths inputs = input_paths(&settings->input);
    TRY(output_path_check(path, inputs.items, records(settings) ? 0 : inputs.count));
    TRY(output_path_check(path, &settings->old_path, settings->old_path != NULL));
    TRY(output_path_check_ending(path, settings->folded));
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, path, 0666));
    TRY(draw(settings, file.fd, path, outcome));
    return new_file_commit(&file);
}

/* The path is NULL for standard output. */
static void say_outcome(const struct flame_settings *settings, const struct outcome *outcome, const char *path)
{
    if (!outcome->is_judged) {
        if (path)
            console_say("wrote %s", path);
        return;
    }
    CLEANUP(output_free) struct output opening = {0};
    if (path)
        output_printf(&opening, "wrote %s: ", path);
    figures_write_samples(outcome->quality.samples, &opening);
    const char *input = input_path(&settings->input);
    bool is_kept = !outcome->is_recorded && is_plain_recording(input);
    say_closing_line(output_string(&opening), &outcome->quality, outcome->is_recorded ? &outcome->capture : NULL,
                     is_kept ? input : NULL);
}

static struct error *check_settings(const struct flame_settings *settings, int word_count, bool is_command_set_apart)
{
    TRY(fleet_check(&settings->fleet));
    if (settings->old_path && fleet_is_source(&settings->fleet))
        return error_hint(error_new("--diff needs counts of samples, and a store gives only sums"),
                          "Save both with --folded, and compare the files.");
    if (word_count && !is_command_set_apart && records(settings)) {
        TRY(refuse_input_as_command(settings->command[0]));
        TRY(refuse_event_as_command(settings->command[0]));
        if (!settings->output)
            warn_of_late_output_option("flame", word_count, settings->command,
                                       console_notifier(settings->record.quiet));
    }
    return settings->folded && settings->title ? error_new("folded stacks have no place for --title") : NULL;
}

static struct error *run_flame(struct invocation *call)
{
    CLEANUP(flame_settings_free)
    struct flame_settings settings = {.record.config = call->config,
                                      .record.recorder.sampling.history.call_graph = CALL_GRAPH_BEST,
                                      .command = call->argv};
    int words_from_separator = count_words_from_separator(call->argc, call->argv);
    TRY(options_parse(&flame_command, &settings, call));
    TRY(check_settings(&settings, call->argc, words_from_separator > call->argc));

    const char *path = settings.output ? settings.output : settings.folded ? "-" : "flame.svg";
    if (!settings.folded && page_suits_path(path))
        settings.page = page_new();
    bool is_printed = output_path_is_printed(path);
    CLEANUP(outcome_free) struct outcome outcome = {.is_recorded = records(&settings)};
    struct error *error = is_printed ? draw(&settings, STDOUT_FILENO, "standard output", &outcome)
                                     : draw_to_file(&settings, path, &outcome);
    call->status = outcome.capture.status;
    if (!error && !settings.record.quiet)
        say_outcome(&settings, &outcome, is_printed ? NULL : path);
    return error;
}

const struct command flame_command = {
    .name = "flame",
    .summary = "Draw a flame graph of a command, a process, a recording or text",
    .usage = "[OPTIONS] [--] COMMAND\n[OPTIONS] -p PID [-- sleep SECONDS]\n[OPTIONS] [-i FILE]\n[OPTIONS] --from URL",
    .description = "A command or a process is recorded with call stacks, and only the result is kept.\n"
                   "-i takes a recording, a pprof file, the output of 'perf script' or folded stacks, each also in "
                   "gzip. Several -i are added up.\n"
                   "With -i, the options -e, -p, -t and -C choose among the samples.",
    .groups = (const struct option_group[]){{flame_options, 0},
                                            {input_options, AT(input)},
                                            {trace_choice_options, AT(input.trace)},
                                            {record_options, AT(record)},
                                            {fleet_options, AT(fleet)},
                                            {store_options, AT(fleet.store)},
                                            {0}},
    .stops_at_first_operand = true,
    .run = run_flame,
};
