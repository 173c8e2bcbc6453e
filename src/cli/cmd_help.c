#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/program.h"

static const struct option_spec help_options[] = {
    {0, "write-manual", OPTION_STRING, 0, "DIR", "write all the manual pages into that folder", OPTION_OWN},
    {0},
};

static struct error *run_help(struct invocation *call)
{
    const char *manual_folder = NULL;
    TRY(options_parse(&help_command, (void *)&manual_folder, call));
    if (manual_folder)
        return call->argc ? error_new("--write-manual takes no command") : manual_write(manual_folder);
    if (call->argc > 1)
        return error_new("sear help takes one command, and '%s' is a second", call->argv[1]);
    if (!call->argc)
        return help_show(NULL);
    const struct command *command = &program;
    if (!text_equals(call->argv[0], "sear"))
        TRY(command_find(call->argv[0], &command));
    return help_show(command);
}

const struct command help_command = {
    .name = "help",
    .summary = "List the commands, or explain one",
    .usage = "[COMMAND]\n--write-manual DIR",
    .groups = (const struct option_group[]){{help_options, 0}, {0}},
    .operand = {.value = "SUBCOMMAND"},
    .run = run_help,
};
