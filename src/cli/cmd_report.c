#include <unistd.h>

#include "base/text.h"
#include "cli/color_option.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/pager.h"
#include "cli/report_page.h"
#include "cli/report_plan.h"
#include "cli/report_screen.h"
#include "cli/report_warnings.h"
#include "view/dump.h"
#include "view/header.h"
#include "view/stats.h"

static void print_opening(const struct report_settings *settings, const struct recording *recording, struct output *out)
{
    if (settings->header)
        header_print(recording, settings->show_info, out);
    else if (!settings->print.is_quiet && !settings->stats)
        output_text(out, "# To display the perf.data header info, please use --header/--header-only options.\n#\n");
}

static struct error *print_report(const struct report_settings *settings, struct profile *profile, struct output *out)
{
    CLEANUP(plan_free) struct report_plan plan = {0};
    TRY(report_plan_make(settings, profile, &plan));
    plan.retention = RETAIN_NOTHING;
    CLEANUP(path_set_free) struct path_set paths = {0};
    TRY(path_set_collect(&paths, profile, &plan));
    CLEANUP(report_free) struct report report = report_build(&paths, &plan);

    console_end_progress();
    pager_start(out);
    print_opening(settings, profile_recording(profile), out);
    if (report.sections.count)
        report_print(&report, &settings->print, out);
    TRY(output_flush(out));
    if (!settings->print.is_quiet)
        report_warn_of_gaps(&paths, &plan, report_is_empty(&report), input_path(&settings->input));
    return NULL;
}

static struct error *print_profile(struct report_settings *settings, struct output *out)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&settings->input, settings->print.is_quiet, &profile));
    if (!settings->header_only)
        return print_report(settings, profile, out);
    pager_start(out);
    header_print(profile_recording(profile), settings->show_info, out);
    return NULL;
}

static struct error *print_records(const struct report_settings *settings, struct output *out)
{
    struct reader_options input = input_reader_options(&settings->input, settings->print.is_quiet);
    CLEANUP(reader_closep) struct reader *reader = NULL;
    TRY(input_explain_pipe(reader_open(&input, &reader), input.path));
    pager_start(out);
    console_end_progress();
    print_opening(settings, reader_recording(reader), out);
    if (!settings->dump)
        return stats_write(reader, settings->skip_empty, out);
    struct dump_options options = {
        .path = input.path,
        .search = &settings->input.profile.search,
        .with_stats = true,
        .skip_empty = settings->skip_empty,
        .hides_trace = settings->input.trace.is_wanted == CHOICE_NO,
        .in_file_order = settings->disable_order,
    };
    return dump_write(reader, &options, out);
}

/* As in perf, what is not a table is always text. */
static bool wants_screen(const struct report_settings *settings)
{
    if (settings->stdio || settings->header || settings->header_only || settings->stats || settings->dump)
        return false;
    return settings->tui || (settings->opens_screen && !settings->print.columns.separator && terminal_is_available());
}

static struct error *run_report(struct invocation *call)
{
    CLEANUP(report_settings_free) struct report_settings settings = REPORT_SETTINGS_DEFAULT;
    TRY(report_settings_configure(&settings, call->config));
    int word_count = call->argc;
    AUTO_FREE char **words = xmemdup(call->argv, ((size_t)call->argc + 1) * sizeof *call->argv);
    TRY(options_parse(&report_command, &settings, call));
    if (settings.web)
        TRY(report_page_check(&(struct invocation){word_count, words}));
    TRY(options_limit_operands(call, 1, "Name a recording with -i FILE, or functions with -S NAMES."));
    if (call->argc && text_ends_with(call->argv[0], ".data") && access(call->argv[0], F_OK) == 0)
        return error_hint(error_new("'%s' is a file, but would be taken for part of a function's name", call->argv[0]),
                          "Name a recording with -i FILE.");
    if (call->argc)
        settings.filter.symbol_part = call->argv[0];
    if (settings.web)
        return report_page_run(&settings);
    if (wants_screen(&settings))
        return report_screen_run(&settings);

    CLEANUP(output_free) struct output out = console_output();
    settings.print.columns.is_colored = color_is_wanted(settings.color, &out);
    bool lists_records = (settings.stats || settings.dump) && !settings.header_only;
    TRY(lists_records ? print_records(&settings, &out) : print_profile(&settings, &out));
    return output_flush(&out);
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where the samples of a recording fell, and through which calls",
    .usage = "[-i FILE] [OPTIONS] [PART-OF-A-FUNCTION-NAME]",
    .description = "Shows a table with a row for each command, library and function, the heaviest first.\n"
                   "Where the recording has call chains, each row has its call tree.\n"
                   "On a terminal the table is a screen to browse; press ? there for its keys.",
    .groups = report_option_groups,
    .operand = {.value = "FUNCTION"},
    .run = run_report,
};
