#include "base/subprocess.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct error *subprocess_run(const struct subprocess *subprocess)
{
    const char *name = subprocess->argv[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (subprocess->input)
        posix_spawn_file_actions_adddup2(&actions, subprocess->input, STDIN_FILENO);
    if (subprocess->output)
        posix_spawn_file_actions_adddup2(&actions, subprocess->output, STDOUT_FILENO);
    if (subprocess->errors)
        posix_spawn_file_actions_adddup2(&actions, subprocess->errors, STDERR_FILENO);
    pid_t pid;
    int failure = posix_spawnp(&pid, name, &actions, NULL, (char *const *)subprocess->argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return error_system(failure, "cannot run '%s'", name);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_system(errno, "cannot wait for '%s'", name);
    if (WIFSIGNALED(status))
        return error_new("'%s' was ended by signal %d", name, WTERMSIG(status));
    if (subprocess->status)
        *subprocess->status = WEXITSTATUS(status);
    return WEXITSTATUS(status) ? error_new("'%s' failed with status %d", name, WEXITSTATUS(status)) : NULL;
}
