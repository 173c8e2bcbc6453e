#include "base/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"

static void confine(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1});
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

/* The verdict comes through a pipe, since an exit status is lost where SIGCHLD is ignored. */
bool trial_succeeds(bool (*attempt)(const void *context), const void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool verdict = false;
    pid_t child = fork();
    if (child == 0) {
        int report = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1);
        confine();
        verdict = attempt(context);
        _exit(file_write_all(report, &verdict, sizeof verdict));
    }
    close(ends[1]);
    bool has_answered = TEMP_FAILURE_RETRY(read(ends[0], &verdict, sizeof verdict)) > 0;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return has_answered && verdict;
}
