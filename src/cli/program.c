#include "cli/program.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/open_log.h"
#include "cli/pager.h"

#define BUILDID_DIR_VARIABLE "PERF_BUILDID_DIR"
#define VERBOSITY_OF_ATTRIBUTES 2

struct program_settings {
    const char *buildid_dir, *line_to_complete;
    bool paginates, has_no_pager, lists_commands;
    int version_level;
};

/* "perf-event-open", "verbose=2" */
static struct error *parse_debug(UNUSED void *field, const struct option_use *use)
{
    const char *setting = use->value;
    const char *equals = strchr(setting, '=');
    uint64_t level = 1;
    if (equals && !text_to_u64(equals + 1, &level))
        return error_new("--debug %s: expected a number after '='", setting);
    AUTO_FREE char *name = xstrndup(setting, strcspn(setting, "="));
    if (!text_equals(name, "perf-event-open") && !text_equals(name, "verbose"))
        return error_hint(error_new("sear has no debug variable '%s'", name),
                          "Use --debug perf-event-open to see each event that is opened.");
    if (level >= (text_equals(name, "verbose") ? VERBOSITY_OF_ATTRIBUTES : 1))
        open_log_start();
    return NULL;
}

#define AT(member) offsetof(struct program_settings, member)

static const struct option_spec program_options[] = {
    {0, "buildid-dir", OPTION_STRING, AT(buildid_dir), "DIR", "the cache of binaries (default: ~/.debug)"},
    {0, "no-pager", OPTION_FLAG, AT(has_no_pager), NULL, "send long output straight to the terminal"},
    {'p', "paginate", OPTION_FLAG, AT(paginates), NULL, "use the pager though the configuration turns it off"},
    {0, "debug", OPTION_CUSTOM, 0, "VARIABLE[=N]", "with perf-event-open or verbose=2, show each event that is opened",
     .parse = parse_debug, .choices = "perf-event-open"},
    {'v', "version", OPTION_COUNT, AT(version_level), NULL, "print the version; twice, also what this build can do"},
    {0, "list-cmds", OPTION_FLAG, AT(lists_commands), NULL, "print the names of the commands"},
    {0, "complete", OPTION_STRING, AT(line_to_complete), "LINE",
     "print what may end a command line; the shells' completion asks this", OPTION_OWN},
    {0, "debug-file", OPTION_LACKING, .help = "sear writes its messages to standard error."},
    {0, "debugfs-dir", OPTION_LACKING, .help = "sear finds tracefs by itself; 'sear doctor' says what blocks it."},
    {0, "exec-path", OPTION_LACKING, .help = "sear is one program, with no folder of scripts."},
    {0, "html-path", OPTION_LACKING, .help = "See 'man sear'."},
    {0, "list-opts", OPTION_LACKING, .help = "'sear help sear' lists the options."},
    {0},
};

/* As in perf, the environment carries the choice, so that programs which sear starts know it too. */
static void choose_buildid_dir(const struct config *config, const char *directory)
{
    const char *inherited = getenv(BUILDID_DIR_VARIABLE);
    if (!directory && !(inherited && *inherited))
        directory = config_string(config, "buildid.dir", NULL);
    if (!directory || !*directory)
        return;
    const char *home = getenv("HOME");
    bool is_under_home = home && text_starts_with(directory, "~/");
    AUTO_FREE char *path = is_under_home ? xasprintf("%s%s", home, directory + 1) : xstrdup(directory);
    if (setenv(BUILDID_DIR_VARIABLE, path, true) != 0)
        out_of_memory();
}

static struct error *configure(const struct program_settings *settings, const struct command *command,
                               struct config *config)
{
    TRY(config_load(config));
    vec_foreach (warning, &config->warnings)
        notify_warning(console_notifier(false), "%s", *warning);
    AUTO_FREE char *pager_variable = xasprintf("pager.%s", command->name);
    bool pages = true;
    /* perf takes any other value, such as a pager's name, for a yes. */
    error_free(config_get_bool(config, pager_variable, &pages));
    if (!pages && !settings->paginates)
        pager_refuse();
    choose_buildid_dir(config, settings->buildid_dir);
    return NULL;
}

static struct error *list_commands(void)
{
    CLEANUP(output_free) struct output out = console_output();
    for (const struct command *const *command = all_commands; *command; command++)
        output_printf(&out, "%s%c", (*command)->name, command[1] ? ' ' : '\n');
    return output_flush(&out);
}

/* In the first place these are commands, with words of their own: "sear --help record". */
static void respell_command(char **word)
{
    if (text_equals(*word, "-h") || text_equals(*word, "--help"))
        *word = "help";
    else if (text_equals(*word, "-v") || text_equals(*word, "--version"))
        *word = "version";
}

static struct error *run_command(const struct program_settings *settings, struct invocation *call)
{
    const struct command *command = NULL;
    TRY(command_find(call->argv[0], &command));
    CLEANUP(config_free) struct config config = {0};
    if (command != &config_command && command != &help_command && command != &version_command)
        TRY(configure(settings, command, &config));
    struct invocation inner = {call->argc, call->argv, &config};
    struct error *error = command->run(&inner);
    call->status = inner.status;
    return error;
}

static struct error *run_program(struct invocation *call)
{
    struct program_settings settings = {0};
    if (call->argc > 1)
        respell_command(&call->argv[1]);
    if (call->argc)
        TRY(options_parse(&program, &settings, call));
    if (settings.buildid_dir && !*settings.buildid_dir)
        return error_new("--buildid-dir needs a directory");
    if (settings.has_no_pager)
        pager_refuse();
    if (settings.line_to_complete)
        return completion_print(settings.line_to_complete);
    if (settings.lists_commands)
        return list_commands();
    if (settings.version_level) {
        bool is_long = settings.version_level > 1;
        return version_command.run(
            &(struct invocation){1 + is_long, (char *[]){"version", is_long ? "--build-options" : NULL, NULL}});
    }
    if (call->argc)
        return run_command(&settings, call);
    call->status = EXIT_FAILURE;
    return help_show(NULL);
}

const struct command program = {
    .name = "",
    .summary = "a fast profiler with the commands, flags and files of Linux perf",
    .usage = "[OPTIONS] COMMAND [ARGUMENTS]",
    .description = "sear samples or counts what a program does, and shows where its time goes. It reads and writes "
                   "perf.data, and refuses by name each command and flag of perf's that it lacks.\n"
                   "For a first flame graph, run 'sear flame -- ./program'.",
    .groups = (const struct option_group[]){{program_options, 0}, {0}},
    .operand = {.value = "SUBCOMMAND"},
    .stops_at_first_operand = true,
    .run = run_program,
};
