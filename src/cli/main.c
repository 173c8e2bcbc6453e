/* Picks the command, runs it, and turns its outcome into an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/open_log.h"
#include "cli/truncation_guard.h"

#define BUILDID_DIR_OPTION "--buildid-dir"
#define BUILDID_DIR_VARIABLE "PERF_BUILDID_DIR"
#define DEBUG_OPTION "--debug"
#define VERBOSITY_OF_ATTRIBUTES 2

static const char *command_name(const char *word)
{
    if (text_equals(word, "-h") || text_equals(word, "--help"))
        return "help";
    if (text_equals(word, "-v") || text_equals(word, "--version"))
        return "version";
    return word;
}

/* "perf-event-open", "verbose=2" */
static struct error *set_debug_variable(const char *setting)
{
    const char *equals = strchr(setting, '=');
    uint64_t level = 1;
    if (equals && !text_to_u64(equals + 1, &level))
        return error_new(DEBUG_OPTION " %s: expected a number after '='", setting);
    AUTO_FREE char *name = xstrndup(setting, strcspn(setting, "="));
    if (!text_equals(name, "perf-event-open") && !text_equals(name, "verbose"))
        return error_hint(error_new("sear has no debug variable '%s'", name),
                          "Use " DEBUG_OPTION " perf-event-open to see each event that is opened.");
    if (level >= (text_equals(name, "verbose") ? VERBOSITY_OF_ATTRIBUTES : 1))
        open_log_start();
    return NULL;
}

/* Whether the first word is "OPTION=VALUE", or "OPTION" before the value, which it then moves to. */
static bool take_value(int *argc, char ***argv, const char *option, const char **value)
{
    const char *word = **argv;
    if (text_equals(word, option)) {
        --*argc;
        *value = *argc > 0 ? *++*argv : "";
        return true;
    }
    if (!text_starts_with(word, option) || word[strlen(option)] != '=')
        return false;
    *value = word + strlen(option) + 1;
    return true;
}

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, true) != 0)
        out_of_memory();
}

/* Consumes the options that come before the command. */
static struct error *read_own_options(int *argc, char ***argv, const char **buildid_dir)
{
    for (const char *setting; *argc > 0; --*argc, ++*argv) {
        if (take_value(argc, argv, BUILDID_DIR_OPTION, buildid_dir)) {
            if (!**buildid_dir)
                return error_new(BUILDID_DIR_OPTION " needs a directory");
        } else if (take_value(argc, argv, DEBUG_OPTION, &setting)) {
            TRY(set_debug_variable(setting));
        } else if (text_equals(**argv, "--no-pager")) {
            set_variable("PERF_PAGER", "cat");
        } else {
            break;
        }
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
    set_variable(BUILDID_DIR_VARIABLE, path);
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

/* The next file to be opened would take the place of a closed stream, and get its text. Reading and writing these
 * stand-ins fails as before, and a program that sear starts finds them closed. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
            return;
}

static void do_nothing(UNUSED int number)
{
}

/* A write past `ulimit -f` then fails as any other. Unlike SIG_IGN, a handler is not passed on to other programs. */
static void survive_file_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    survive_file_size_limit();
    guard_against_truncation();
    int status = EXIT_SUCCESS;
    struct error *error = run(argc - 1, argv + 1, &status);
    guard_check_recordings();
    return console_conclude(error, status);
}
