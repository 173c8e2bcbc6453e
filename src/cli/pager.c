#include "cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"

/* Unless the user says otherwise, less leaves at once if the text fits the screen, and leaves the text there. */
#define DEFAULT_LESS_OPTIONS "FRSX"
#define DEFAULT_COMMAND "if command -v less >/dev/null; then exec less; else command -p cat; fi"

enum {
    SHELL_CANNOT_EXECUTE = 126,
    SHELL_NOT_FOUND = 127
};

/* The process has one terminal, and so one pager. */
static struct {
    bool is_refused;
    pid_t pid; /* 0 unless it runs */
    int fd;
    bool is_watched;
    pthread_t watcher;
} pager;

void pager_refuse(void)
{
    pager.is_refused = true;
}

static const char *pager_command(void)
{
    const char *command = getenv("PERF_PAGER");
    if (!command)
        command = getenv("PAGER");
    if (!command)
        return console_is_dumb() ? NULL : DEFAULT_COMMAND;
    return *command && !text_equals(command, "cat") ? command : NULL;
}

static bool spawn(const char *command, int input, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    char *const argv[] = {"sh", "-c", (char *)command, NULL};
    int failure = posix_spawn(pid, "/bin/sh", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !failure;
}

/* If sear died first, the shell's prompt and the pager would fight over the terminal. But once the pager has gone, sear
 * may be long in finding that out by a write, and Ctrl-C must end it. */
static void *restore_interrupts(UNUSED void *argument)
{
    siginfo_t ending;
    while (waitid(P_PID, (id_t)pager.pid, &ending, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    signal(SIGINT, SIG_DFL);
    return NULL;
}

void pager_start(struct output *out)
{
    const char *command = out->terminal && !pager.is_refused && !pager.pid ? pager_command() : NULL;
    int ends[2];
    if (!command || pipe2(ends, O_CLOEXEC) != 0)
        return;
    AUTO_CLOSE int reading_end = ends[0];
    console_end_progress();
    setenv("LESS", DEFAULT_LESS_OPTIONS, false);
    if (!spawn(command, reading_end, &pager.pid)) {
        close(ends[1]);
        return;
    }
    if (signal(SIGINT, SIG_IGN) != SIG_IGN)
        pager.is_watched = pthread_create(&pager.watcher, NULL, restore_interrupts, NULL) == 0;
    signal(SIGPIPE, SIG_IGN);
    if (isatty(STDERR_FILENO))
        console_hold();
    out->fd = pager.fd = ends[1];
}

struct error *pager_finish(struct error *outcome)
{
    if (!pager.pid)
        return outcome;
    close(pager.fd);
    if (pager.is_watched)
        pthread_join(pager.watcher, NULL);
    int status = 0;
    while (waitpid(pager.pid, &status, 0) < 0 && errno == EINTR)
        continue;
    pager.pid = 0;
    console_divert(NULL);
    if (WEXITSTATUS(status) != SHELL_NOT_FOUND && WEXITSTATUS(status) != SHELL_CANNOT_EXECUTE)
        return outcome;
    error_free(outcome);
    return error_hint(error_new("cannot run the pager '%s'", pager_command()),
                      "Set PERF_PAGER to another, or use 'sear --no-pager'.");
}
