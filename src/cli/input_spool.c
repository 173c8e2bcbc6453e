#include "cli/input_spool.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/stream.h"

static struct error *cannot_keep(int number)
{
    return error_system(number, "cannot keep standard input in memory");
}

static struct error *copy_standard_input(int to)
{
    CLEANUP(stream_free) struct stream input = stream_from_pipe(STDIN_FILENO);
    int failure;
    TRY(error_wrap(stream_spool(&input, to, &failure), "cannot read standard input"));
    return failure ? cannot_keep(failure) : NULL;
}

struct error *input_spool(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || S_ISREG(status.st_mode) || isatty(STDIN_FILENO))
        return NULL;
    AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0)
        return cannot_keep(errno);
    TRY(copy_standard_input(fd));
    return lseek(fd, 0, SEEK_SET) != 0 || dup2(fd, STDIN_FILENO) < 0 ? cannot_keep(errno) : NULL;
}
