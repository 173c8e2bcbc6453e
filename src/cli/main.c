/* Readies the process, runs the program, and turns its outcome into an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/pager.h"
#include "cli/program.h"
#include "cli/truncation_guard.h"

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
    struct invocation call = {argc, argv};
    struct error *error = pager_finish(program.run(&call));
    guard_check_recordings();
    return console_conclude(error, call.status);
}
