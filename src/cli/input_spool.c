#include "cli/input_spool.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/growth.h"

static struct error *cannot_keep(int number)
{
    return error_system(number, "cannot keep standard input in memory");
}

static struct error *copy_standard_input(int to)
{
    char buffer[1 << 16];
    for (uint64_t total = 0;;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, sizeof buffer));
        if (size <= 0)
            return size ? cannot_keep(errno) : NULL;
        total += (uint64_t)size;
        TRY(error_wrap(growth_check_held(total, total), "cannot read standard input"));
        int failure = file_write_all(to, buffer, (size_t)size);
        if (failure)
            return cannot_keep(failure);
    }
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
