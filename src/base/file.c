#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

enum {
    LONGEST_ATTRIBUTE = 1 << 20,
    NAME_ATTEMPTS = 100
};

struct error *file_open_regular(const char *path, int *fd, struct stat *status)
{
    struct stat own_status;
    status = status ? status : &own_status;
    *fd = -1;
    if (stat(path, status) != 0)
        return error_system(errno, "cannot open '%s'", path);
    if (S_ISREG(status->st_mode)) {
        int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (opened < 0)
            return error_system(errno, "cannot open '%s'", path);
        /* The name may have been pointed elsewhere since the first look. */
        if (fstat(opened, status) == 0 && S_ISREG(status->st_mode)) {
            *fd = opened;
            return NULL;
        }
        close(opened);
    }
    return error_new("'%s' is not a regular file", path);
}

struct error *file_read(const char *path, size_t limit, char **content, size_t *size)
{
    AUTO_CLOSE int fd = -1;
    struct stat status = {0};
    TRY(file_open_regular(path, &fd, &status));
    size_t used = 0, capacity = min_u64((uint64_t)status.st_size, limit) + 4096;
    AUTO_FREE char *bytes = xmalloc(capacity);
    while (used <= limit && (uint64_t)status.st_size <= limit) {
        if (used + 1 == capacity) {
            capacity *= 2;
            bytes = xreallocarray(bytes, capacity, 1);
        }
        ssize_t got = read(fd, bytes + used, capacity - used - 1);
        if (got < 0 && errno != EINTR)
            return error_system(errno, "cannot read '%s'", path);
        if (got == 0) {
            bytes[used] = 0;
            *content = TAKE(bytes);
            if (size)
                *size = used;
            return NULL;
        }
        used += got > 0 ? (size_t)got : 0;
    }
    return error_new("'%s' is larger than the limit of %zu bytes", path, limit);
}

char *file_read_line(const char *path)
{
    char *content = NULL;
    error_free(file_read(path, LONGEST_ATTRIBUTE, &content, NULL));
    if (content)
        content[strcspn(content, "\n")] = 0;
    return content;
}

long long file_read_number(const char *path, long long fallback)
{
    AUTO_FREE char *line = file_read_line(path);
    if (!line)
        return fallback;
    char *end;
    long long number = strtoll(line, &end, 10);
    return end == line ? fallback : number;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

struct error *file_make_directories(const char *path, mode_t mode)
{
    TRY(path_check_links(path));
    AUTO_FREE char *prefix = xasprintf("%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(prefix, mode) != 0 && errno != EEXIST)
            return error_system(errno, "cannot create the directory '%s'", prefix);
        *slash = '/';
    }
    return NULL;
}

static int open_temporary(struct new_file *file, mode_t mode)
{
    int fd = -1;
    for (int attempt = 0; fd < 0 && attempt < NAME_ATTEMPTS; attempt++) {
        free(file->temporary_path);
        file->temporary_path =
            xasprintf("%s.%08x.tmp", file->path, (uint32_t)hash_pair(monotonic_ns(), (uint64_t)gettid()));
        fd = open(file->temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd < 0 && errno != EEXIST)
            break;
    }
    return fd;
}

static void forget(struct new_file *file)
{
    free(file->path);
    free(file->temporary_path);
    *file = (struct new_file){.fd = -1};
}

/* A link stays, and the file that it leads to is replaced, unless the link stands for a descriptor. */
static char *name_to_replace(const char *path)
{
    struct stat link, target;
    bool is_descriptor =
        text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/");
    bool leads_to_file = !is_descriptor && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
                         stat(path, &target) == 0 && S_ISREG(target.st_mode);
    char *resolved = leads_to_file ? realpath(path, NULL) : NULL;
    return resolved ? resolved : xstrdup(path);
}

struct error *new_file_open(struct new_file *file, const char *path, mode_t mode)
{
    *file = (struct new_file){.fd = -1};
    TRY(error_wrap(path_check_links(path), "cannot create '%s'", path));
    file->path = name_to_replace(path);
    struct stat status;
    if (lstat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        file->fd =
            open(file->path,
                 O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISLNK(status.st_mode) ? O_CREAT | O_TRUNC : O_NOFOLLOW), mode);
    else
        file->fd = open_temporary(file, mode);
    if (file->fd >= 0)
        return NULL;
    struct error *error = error_system(errno, "cannot create '%s'", path);
    forget(file);
    return error;
}

struct error *new_file_commit(struct new_file *file)
{
    struct error *error = NULL;
    if (close(file->fd) != 0 || (file->temporary_path && rename(file->temporary_path, file->path) != 0)) {
        error = error_system(errno, "cannot write '%s'", file->path);
        if (file->temporary_path)
            unlink(file->temporary_path);
    }
    forget(file);
    return error;
}

void new_file_discard(struct new_file *file)
{
    if (!file->path)
        return;
    close(file->fd);
    if (file->temporary_path)
        unlink(file->temporary_path);
    forget(file);
}
