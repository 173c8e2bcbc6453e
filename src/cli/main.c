/* Picks the command, runs it, and turns its outcome into an exit status. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/truncation_guard.h"

#define BUILDID_DIR_OPTION "--buildid-dir"
#define BUILDID_DIR_VARIABLE "PERF_BUILDID_DIR"

static const char *command_name(const char *word)
{
    if (text_equals(word, "-h") || text_equals(word, "--help"))
        return "help";
    if (text_equals(word, "-v") || text_equals(word, "--version"))
        return "version";
    return word;
}

/* Consumes the options that come before the command. */
static struct error *read_own_options(int *argc, char ***argv, const char **buildid_dir)
{
    for (; *argc > 0; --*argc, ++*argv) {
        const char *word = **argv;
        if (text_starts_with(word, BUILDID_DIR_OPTION "=")) {
            *buildid_dir = word + strlen(BUILDID_DIR_OPTION "=");
        } else if (text_equals(word, BUILDID_DIR_OPTION)) {
            --*argc;
            *buildid_dir = *++*argv;
        } else if (text_equals(word, "--no-pager")) {
            continue; /* sear starts no pager, so there is nothing to turn off. */
        } else {
            break;
        }
        if (!*buildid_dir || !**buildid_dir)
            return error_new(BUILDID_DIR_OPTION " needs a directory");
    }
    return NULL;
}

/* As in perf, the environment carries the choice, so that programs which sear starts know it too. */
static struct error *choose_buildid_dir(const struct config *config, const char *directory)
{
    const char *inherited = getenv(BUILDID_DIR_VARIABLE);
    if (!directory && !(inherited && *inherited))
        TRY(config_get_string(config, "buildid.dir", &directory));
    if (!directory || !*directory)
        return NULL;
    const char *home = getenv("HOME");
    bool is_under_home = home && text_starts_with(directory, "~/");
    AUTO_FREE char *path = is_under_home ? xasprintf("%s%s", home, directory + 1) : xstrdup(directory);
    if (setenv(BUILDID_DIR_VARIABLE, path, true) != 0)
        out_of_memory();
    return NULL;
}

static struct error *configure(const char *buildid_dir)
{
    CLEANUP(config_free) struct config config = {0};
    TRY(config_load(&config));
    vec_foreach (warning, &config.warnings)
        notify_warning(console_notifier(false), "%s", *warning);
    return choose_buildid_dir(&config, buildid_dir);
}

static struct error *run(int argc, char **argv, int *status)
{
    const char *buildid_dir = NULL;
    TRY(read_own_options(&argc, &argv, &buildid_dir));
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
    if (command != &config_command && command != &help_command && command != &version_command)
        TRY(configure(buildid_dir));
    return command->run(argc, argv, status);
}

int main(int argc, char **argv)
{
    guard_against_truncation();
    int status = EXIT_SUCCESS;
    struct error *error = run(argc - 1, argv + 1, &status);
    return console_conclude(error, status);
}
