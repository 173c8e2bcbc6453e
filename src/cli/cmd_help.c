#include <unistd.h>

#include "cli/commands.h"
#include "cli/help.h"

static struct error *run_help(int argc, char **argv, UNUSED int *status)
{
    TRY(options_parse(&help_command, NULL, &argc, argv));
    if (argc > 1)
        return error_new("sear help takes one command, and '%s' is a second", argv[1]);
    CLEANUP(output_free) struct output out = output_to(STDOUT_FILENO, "standard output");
    if (argc) {
        const struct command *command = NULL;
        TRY(command_find(argv[0], &command));
        help_for_command(command, &out);
    } else {
        help_overview(&out);
    }
    return output_flush(&out);
}

const struct command help_command = {
    .name = "help",
    .summary = "List the commands, or explain one",
    .usage = "[COMMAND]",
    .run = run_help,
};
