#include "perfdata/writer_destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"

enum {
    PATIENCE_MS = 3000
};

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

/* Renaming over an existing file makes ext4 write the new one out first, which takes milliseconds. */
static bool move_over(const char *path, const char *old)
{
    struct stat status;
    if (lstat(old, &status) != 0 || !S_ISREG(status.st_mode) ||
        renameat2(AT_FDCWD, path, AT_FDCWD, old, RENAME_EXCHANGE) != 0)
        return rename(path, old) == 0;
    unlink(path);
    return true;
}

struct error *destination_publish(struct destination *destination, bool keep_old)
{
    struct new_file *file = &destination->unpublished;
    if (!file->path)
        return NULL;
    struct stat status;
    if (keep_old && file->temporary_path && lstat(file->path, &status) == 0 && status.st_size > 0) {
        AUTO_FREE char *old = xasprintf("%s.old", file->path);
        if (!move_over(file->path, old))
            return error_hint(error_system(errno, "cannot keep the last recording as '%s'", old),
                              "Move it away, or name another file with -o FILE.");
    }
    destination->has_name = file->temporary_path != NULL;
    return new_file_commit(file);
}

int destination_write(const struct destination *destination, const void *bytes, size_t size)
{
    if (!destination->is_pipe || !destination->is_called_off || lseek(destination->fd, 0, SEEK_CUR) >= 0)
        return file_write_all(destination->fd, bytes, size);
    int failure = 0;
    for (size_t done = 0; done < size && !failure; done += PIPE_BUF) { /* no more is sure to find room */
        while (poll(&(struct pollfd){destination->fd, POLLOUT}, 1, PATIENCE_MS) == 0)
            if (destination->is_called_off(destination->context))
                return ECANCELED;
        failure = file_write_all(destination->fd, (const char *)bytes + done, min_u64(size - done, PIPE_BUF));
    }
    return failure;
}

struct error *destination_check_kept(const struct destination *destination)
{
    struct stat status;
    if (!destination->has_name || fstat(destination->fd, &status) != 0 || status.st_nlink)
        return NULL;
    return error_hint(error_new("%s was deleted while it was being recorded", destination->name),
                      "If other recorders run here at the same time, give each its own -o FILE.");
}

struct error *destination_error(const struct destination *destination, int number)
{
    struct error *error = error_system(number, "cannot write the recording to %s", destination->name);
    if (number == EPIPE)
        return error_hint(error, "The program that was reading it has ended.");
    if (number == ECANCELED)
        return error_hint(error, "The program that was reading it has stopped taking anything.");
    if (number != ENOSPC && number != EDQUOT && number != EFBIG)
        return error;
    return error_hint(error, destination->has_name
                                 ? "The file is readable, and has the samples that found room. For more, "
                                   "make room, write elsewhere with -o FILE, or lower -F."
                                 : "Make room, or write elsewhere with -o FILE.");
}

void destination_close(struct destination *destination)
{
    new_file_discard(&destination->unpublished);
    if (destination->fd >= 0)
        close(destination->fd);
    free(destination->name);
}
