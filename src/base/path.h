/* Paths that somebody else may have chosen, or have put a link on. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* For root, fails if the path leads through another user's link, or to another user's FIFO, in or below a folder that
 * anybody may write to. */
MUST_USE struct error *path_check_links(const char *path);

/* For a path that a recording or a binary gave. Checks its links, and that it is absent or a stored, regular file: not
 * a large one of holes, nor one of /proc or /sys, where reading can consume a log or touch a device. */
MUST_USE struct error *path_check_untrusted(const char *path);

/* As file_open_regular and file_read, after that check. */
MUST_USE struct error *path_open_untrusted(const char *path, int *fd, struct stat *status);
MUST_USE struct error *path_read_untrusted(const char *path, size_t limit, char **content, size_t *size);
