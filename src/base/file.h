/* Reading files that cannot be trusted, and writing files that appear whole or not at all. */
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static inline void close_at_exit_of_scope(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* `AUTO_CLOSE int fd = -1;` */
#define AUTO_CLOSE CLEANUP(close_at_exit_of_scope)

static inline bool is_same_regular_file(const struct stat *a, const struct stat *b)
{
    return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Opens for reading. Anything but a regular file is refused unopened, so a FIFO or a device cannot hang or harm.
 * `status` may be NULL. */
MUST_USE struct error *file_open_regular(const char *path, int *fd, struct stat *status);

/* The content of a regular file of at most `limit` bytes, those of /proc and /sys too, followed by a zero byte.
 * The caller frees it. `size` may be NULL. */
MUST_USE struct error *file_read(const char *path, size_t limit, char **content, size_t *size);

/* The first line of a small file such as a sysfs attribute, for the caller to free. NULL if it cannot be read. */
char *file_read_line(const char *path);

/* The number that such a file holds, or the fallback. */
long long file_read_number(const char *path, long long fallback);

/* Goes on after a short or interrupted write. Returns 0 or an errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* As mkdir -p. */
MUST_USE struct error *file_make_directories(const char *path, mode_t mode);

/* A file that takes its name only when it is complete. An existing destination that is not a regular file, such as
 * /dev/stdout, is written directly. A zeroed one has nothing to discard. */
struct new_file {
    int fd;
    char *path;
    char *temporary_path; /* NULL when written directly */
};

/* The umask applies to the mode. */
MUST_USE struct error *new_file_open(struct new_file *file, const char *path, mode_t mode);
MUST_USE struct error *new_file_commit(struct new_file *file);

/* Does nothing after a commit. Fit for CLEANUP(new_file_discard). */
void new_file_discard(struct new_file *file);
