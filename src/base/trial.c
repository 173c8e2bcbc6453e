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

static bool read_whole(int fd, char *bytes, size_t size)
{
    while (size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, size));
        if (got <= 0)
            return false;
        bytes += got;
        size -= (size_t)got;
    }
    return true;
}

/* The exit status is not asked, since it is lost where SIGCHLD is ignored. */
bool trial_run(void (*attempt)(const void *context, void *result), const void *context, void *result, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        int report = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1);
        confine();
        attempt(context, result);
        _exit(file_write_all(report, result, size));
    }
    close(ends[1]);
    bool has_answered = read_whole(ends[0], result, size);
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return has_answered;
}
