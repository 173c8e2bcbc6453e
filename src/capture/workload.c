#include "capture/workload.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"

#define STATUS_OF_SIGNAL(number) (128 + (number))

enum {
    STATUS_NOT_RUN = 127,
    GRACE_MS = 2000
};

static _Noreturn void run_when_released(int socket, const struct workload_options *options,
                                        const struct signals *signals)
{
    char release;
    if (TEMP_FAILURE_RETRY(read(socket, &release, 1)) == 1) {
        signals_restore(signals);
        if (options->stdout_is_taken)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        for (int fd = STDIN_FILENO; options->streams && fd <= STDERR_FILENO; fd++)
            dup2(options->streams[fd], fd);
        execvp(options->command[0], options->command);
        int number = errno;
        send(socket, &number, sizeof number, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_RUN);
}

static bool is_on_path(const char *name, int mode)
{
    if (strchr(name, '/'))
        return access(name, mode) == 0;
    const char *search_path = getenv("PATH");
    AUTO_FREE char *folders = xstrdup(search_path ? search_path : "/bin:/usr/bin");
    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
        if (access(path, mode) == 0)
            return true;
    }
    return false;
}

/* Or NULL. */
static const char *interpreter_of(const char *path)
{
    static const struct {
        const char *ending, *command;
    } known[] = {{".py", "python3"}, {".js", "node"}, {".mjs", "node"}, {".sh", "sh"},        {".rb", "ruby"},
                 {".pl", "perl"},    {".php", "php"}, {".lua", "lua"},  {".jar", "java -jar"}};
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (text_ends_with(path, known[i].ending))
            return known[i].command;
    return NULL;
}

struct error *workload_advise(struct error *error, const char *name)
{
    if (access(name, X_OK) == 0)
        return strchr(name, '/') ? error : error_hint(error, "For the one in this folder, write ./%s.", name);
    if (access(name, R_OK) == 0 && interpreter_of(name))
        return error_hint(error, "To run it, write %s %s.", interpreter_of(name), name);
    return error;
}

static struct error *explain_exec_failure(const char *name, int number)
{
    bool is_unknown = number == ENOENT && !strchr(name, '/');
    return workload_advise(is_unknown ? error_new("cannot run '%s': command not found", name)
                                      : error_system(number, "cannot run '%s'", name),
                           name);
}

struct error *workload_prepare(struct workload *workload, const struct workload_options *options,
                               const struct signals *signals)
{
    const char *name = options->command[0];
    /* Found out now, a slip gets its message alone, before any notice about the counters. */
    if (!is_on_path(name, F_OK))
        return explain_exec_failure(name, ENOENT);
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_system(errno, "cannot start '%s'", name);
    pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        run_when_released(sockets[1], options, signals);
    }
    int number = errno;
    close(sockets[1]);
    if (pid < 0) {
        close(sockets[0]);
        return error_system(number, "cannot start '%s'", name);
    }
    *workload = (struct workload){.pid = pid, .name = name, .is_held = true, .socket = sockets[0]};
    return NULL;
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static bool reap(struct workload *workload, int options)
{
    int status = 0;
    struct rusage usage = {0};
    if (TEMP_FAILURE_RETRY(wait4(workload->pid, &status, options, &usage)) == 0)
        return false;
    workload->cpu_time = (struct cpu_time){microseconds(usage.ru_utime), microseconds(usage.ru_stime)};
    workload->peak_bytes = (uint64_t)usage.ru_maxrss << 10;
    workload->status = WIFSIGNALED(status) ? STATUS_OF_SIGNAL(WTERMSIG(status)) : WEXITSTATUS(status);
    workload->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    workload->pid = 0;
    return true;
}

static void let_go(struct workload *workload)
{
    close(workload->socket);
    workload->is_held = false;
}

struct error *workload_release(struct workload *workload)
{
    int number = 0;
    if (send(workload->socket, "", 1, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(read(workload->socket, &number, sizeof number)) < 0)
        number = errno;
    let_go(workload);
    if (!number)
        return NULL;
    reap(workload, 0);
    return explain_exec_failure(workload->name, number);
}

bool workload_is_running(struct workload *workload)
{
    return workload->pid && !reap(workload, WNOHANG);
}

void workload_end(struct workload *workload, const struct signals *signals, enum interruption cause)
{
    if (workload->is_held) {
        let_go(workload);
        reap(workload, 0);
    }
    if (cause == INTERRUPTION_BY_TERMINAL && workload_is_running(workload))
        signals_take(signals, GRACE_MS);
    if (!workload_is_running(workload))
        return;
    kill(workload->pid, SIGTERM);
    kill(workload->pid, SIGCONT);
    while (workload_is_running(workload) && signals_take(signals, -1) == INTERRUPTION_NONE)
        continue;
    if (workload->status == STATUS_OF_SIGNAL(SIGTERM))
        workload->status = 0;
}

bool workload_exists(const char *name)
{
    return is_on_path(name, X_OK);
}
