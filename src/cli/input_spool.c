#include "cli/input_spool.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"

/* Returns 0 or an errno. */
static int copy_standard_input(int to)
{
    char buffer[1 << 16];
    for (;;) {
        ssize_t size = read(STDIN_FILENO, buffer, sizeof buffer);
        if (size == 0 || (size < 0 && errno != EINTR))
            return size ? errno : 0;
        int failure = size > 0 ? file_write_all(to, buffer, (size_t)size) : 0;
        if (failure)
            return failure;
    }
}

struct error *input_spool(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || S_ISREG(status.st_mode) || isatty(STDIN_FILENO))
        return NULL;
    AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    int failure = fd < 0 ? errno : copy_standard_input(fd);
    if (!failure && (lseek(fd, 0, SEEK_SET) != 0 || dup2(fd, STDIN_FILENO) < 0))
        failure = errno;
    return failure ? error_system(failure, "cannot keep standard input in memory") : NULL;
}
