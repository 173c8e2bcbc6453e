#include "perfdata/writer_destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"

static struct error *open_file(struct destination *destination, const char *path)
{
    TRY(error_wrap(path_check_links(path), "cannot create '%s'", path));
    /* A link stays, and what it leads to is replaced. */
    AUTO_FREE char *target = realpath(path, NULL);
    TRY(error_hint(new_file_open(&destination->unpublished, target ? target : path, S_IRUSR | S_IWUSR),
                   "Name another place with -o FILE."));
    destination->fd = fcntl(destination->unpublished.fd, F_DUPFD_CLOEXEC, 0);
    return NULL;
}

struct error *destination_open(struct destination *destination, const char *path)
{
    bool is_standard_output = text_equals(path, "-");
    *destination = (struct destination){.fd = -1};
    destination->name = is_standard_output ? xstrdup("standard output") : xasprintf("'%s'", path);
    if (is_standard_output)
        destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        TRY(open_file(destination, path));
    if (destination->fd < 0)
        return destination_error(destination, errno);
    if (isatty(destination->fd))
        return error_hint(error_new("will not write a recording to %s: it is a terminal", destination->name),
                          "Pipe it into a reader, or name a file with -o FILE.");
    destination->is_pipe = is_standard_output || lseek(destination->fd, 0, SEEK_CUR) < 0;
    return NULL;
}

struct error *destination_publish(struct destination *destination, bool keep_old)
{
    struct new_file *file = &destination->unpublished;
    if (!file->path)
        return NULL;
    struct stat status;
    if (keep_old && file->temporary_path && lstat(file->path, &status) == 0 && status.st_size > 0) {
        AUTO_FREE char *old = xasprintf("%s.old", file->path);
        if (rename(file->path, old) != 0)
            return error_hint(error_system(errno, "cannot keep the last recording as '%s'", old),
                              "Move it away, or name another file with -o FILE.");
    }
    return new_file_commit(file);
}

struct error *destination_error(const struct destination *destination, int number)
{
    struct error *error = error_system(number, "cannot write the recording to %s", destination->name);
    if (number == EPIPE)
        return error_hint(error, "The program that was reading it has ended.");
    if (number == ENOSPC || number == EDQUOT || number == EFBIG)
        return error_hint(error, "Make room, write elsewhere with -o FILE, or record less with a lower -F.");
    return error;
}

void destination_close(struct destination *destination)
{
    new_file_discard(&destination->unpublished);
    if (destination->fd >= 0)
        close(destination->fd);
    free(destination->name);
}
