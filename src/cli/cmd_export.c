#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/output_file.h"
#include "cli/stack_input.h"
#include "view/export/formats.h"

struct export_settings {
    struct input_settings input;
    struct filter filter;
    const char *format, *output, *event;
    bool quiet;
};

static void export_settings_free(struct export_settings *settings)
{
    filter_free(&settings->filter);
}

#define AT(member) offsetof(struct export_settings, member)

static const struct option_spec export_options[] = {
    {0, "to", OPTION_STRING, AT(format), "FORMAT", EXPORT_FORMAT_NAMES, .choices = EXPORT_FORMAT_WORDS},
    {'o', "output", OPTION_STRING, AT(output), "FILE", "where to write; - is standard output"},
    {'e', "event", OPTION_STRING, AT(event), "NAME", "only this event, or this sample type of a pprof file"},
    {'q', "quiet", OPTION_FLAG, AT(quiet), NULL, "print no warnings and no closing line"},
    {0},
};

static struct error *unknown_format(const char *name)
{
    return error_hint(name ? error_new("there is no format '%s'", name) : error_new("no format was chosen"),
                      "--to takes " EXPORT_FORMAT_NAMES ".");
}

static struct error *export_to(struct export_settings *settings, const struct export_format *format, int fd,
                               const char *name)
{
    if (format->is_binary && isatty(fd))
        return error_hint(error_new("a %s file is not text, and %s is a terminal", format->name, name),
                          "Name a file with -o.");
    struct input_paths paths = input_paths(&settings->input);
    struct stack_request request = {&settings->input, &settings->filter, settings->event, settings->quiet};
    CLEANUP(stack_set_free) struct stack_set set = {0};
    TRY(stack_input_read_set(&request, paths.items, paths.count, format->detail, &set));
    console_end_progress();
    if (!set.stacks.count)
        notify_warning(console_notifier(settings->quiet), "there are no samples to export");
    if (format->lacks_fractions && set.measures.count && set.measures.items[0].decimals)
        return error_hint(error_new("the weights have fractions, and %s's values are whole numbers", format->name),
                          "Write them in a smaller unit, or choose another format.");
    CLEANUP(output_free) struct output out = output_to(fd, name);
    format->write(&set, text_base_name(paths.items[0]), &out);
    return output_flush(&out);
}

static struct error *export_to_file(struct export_settings *settings, const struct export_format *format,
                                    const char *path)
{
    struct input_paths paths = input_paths(&settings->input);
    TRY(output_path_check(path, paths.items, paths.count));
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, path, 0666));
    TRY(export_to(settings, format, file.fd, path));
    TRY(new_file_commit(&file));
    if (!settings->quiet)
        console_say("wrote %s", path);
    return NULL;
}

static struct error *run_export(struct invocation *call)
{
    CLEANUP(export_settings_free) struct export_settings settings = {0};
    TRY(options_parse(&export_command, &settings, call));
    for (int i = 0; i < call->argc; i++)
        TRY(input_add_path(&settings.input, call->argv[i]));
    const struct export_format *format = settings.format ? export_format_find(settings.format) : NULL;
    if (!format)
        return unknown_format(settings.format);
    const char *path = settings.output ? settings.output : format->default_path;
    return output_path_is_printed(path) ? export_to(&settings, format, STDOUT_FILENO, "standard output")
                                        : export_to_file(&settings, format, path);
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a profile for pprof, speedscope or the Firefox Profiler, or as folded stacks",
    .usage = "--to FORMAT [OPTIONS] [-i FILE]... [-o FILE]\n--to FORMAT [OPTIONS] FILE...",
    .description = "An input is a recording, a pprof file, the output of 'perf script' or folded stacks. "
                   "Several are added up. Without -o, folded stacks are printed, and the other formats go to "
                   "profile.pb.gz, profile.speedscope.json and profile.firefox.json.",
    .groups = (const struct option_group[]){{export_options, 0},
                                            {input_options, AT(input)},
                                            {no_python_options, AT(input)},
                                            {trace_choice_options, AT(input.trace)},
                                            {filter_options, AT(filter)},
                                            {0}},
    .operand = {.value = "FILE"},
    .run = run_export,
};
