/* Picks the command, runs it, and turns its outcome into an exit status. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

static const char *command_name(const char *word)
{
    if (text_equals(word, "-h") || text_equals(word, "--help"))
        return "help";
    if (text_equals(word, "-v") || text_equals(word, "--version"))
        return "version";
    return word;
}

static struct error *run(int argc, char **argv, int *status)
{
    /* sear starts no pager, so there is nothing to turn off. */
    while (argc > 0 && text_equals(argv[0], "--no-pager")) {
        argc--;
        argv++;
    }
    if (argc <= 0) {
        *status = EXIT_FAILURE;
        return help_command.run(1, (char *[]){"help", NULL}, status);
    }
    const char *name = command_name(argv[0]);
    if (name[0] == '-')
        return error_hint(error_new("%s is not an option of sear itself", name),
                          "Put the command first: sear COMMAND [OPTIONS]");
    const struct command *command = NULL;
    TRY(command_find(name, &command));
    return command->run(argc, argv, status);
}

int main(int argc, char **argv)
{
    int status = EXIT_SUCCESS;
    struct error *error = run(argc - 1, argv + 1, &status);
    return console_conclude(error, status);
}
