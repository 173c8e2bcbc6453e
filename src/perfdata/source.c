#include "perfdata/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define THREAD_FILE_PREFIX "data."

enum {
    LEAST_SIZE_FOR_HUGE_PAGES = 128 << 20 /* beside a smaller file, the few that are mapped at once are much memory */
};

static struct error *cannot_open(int number, const char *path)
{
    struct error *error = error_system(number, "cannot open '%s'", path);
    if (number == ENOENT)
        return error_hint(error, "Make a recording with 'sear record', or name another with -i.");
    if (number == EACCES)
        return error_hint(error,
                          "A recording is private to the user who made it. Run as that user, or have it chowned.");
    return error;
}

static struct error *check_owner(const struct source *source, const char *path, const struct stat *status)
{
    if (source->force)
        return NULL;
    if (status->st_uid == 0 || status->st_uid == geteuid())
        return path_check_links(path);
    return error_hint(error_new("'%s' belongs to user %u, who is neither you nor root", path, status->st_uid),
                      "If you trust it, read it with -f.");
}

static struct error *map_file(struct source *source, int fd, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_system(errno, "cannot map %s", source->name);
    /* What has to be read from the disk then comes in huge pages, which cost next to nothing to map and to evict. */
    if (size >= LEAST_SIZE_FOR_HUGE_PAGES)
        madvise(bytes, size, MADV_HUGEPAGE);
    vec_push(&source->files, (struct source_file){bytes, size});
    if (source->on_mapped)
        source->on_mapped(fd, source->name);
    return NULL;
}

static struct error *adopt(struct source *source, int fd, const struct stat *status)
{
    source->modified = status->st_mtime;
    /* Standard input may have been read in part. */
    if (S_ISREG(status->st_mode) && status->st_size && lseek(fd, 0, SEEK_CUR) == 0)
        return map_file(source, fd, (size_t)status->st_size);
    if (isatty(fd))
        return error_hint(error_new("%s is a terminal, and not a recording", source->name),
                          "Pipe a recording in, or name one with -i.");
    source->pipe_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return source->pipe_fd < 0 ? error_system(errno, "cannot read %s", source->name) : NULL;
}

static struct error *open_header_file(struct source *source, const char *path)
{
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) != 0)
        return cannot_open(errno, path);
    if (S_ISREG(status.st_mode))
        TRY(check_owner(source, path, &status));
    return adopt(source, fd, &status);
}

/* The path is where the bytes first came from, or NULL. */
static struct error *take_over(struct source *source, const char *path, int fd)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        TRY(check_owner(source, path, &status));
    if (fstat(fd, &status) != 0)
        return error_system(errno, "cannot read %s", source->name);
    return adopt(source, fd, &status);
}

struct error *source_open(struct source *source, const struct reader_options *options)
{
    const char *path = options->path;
    struct stat status;
    bool is_standard_input = text_equals(path, "-");
    *source = (struct source){.force = options->force, .on_mapped = options->on_mapped, .pipe_fd = -1};
    source->name = is_standard_input ? xstrdup("standard input") : xasprintf("'%s'", path);
    if (options->opened)
        return take_over(source, is_standard_input ? NULL : path, options->opened->fd);
    if (is_standard_input) {
        if (fstat(STDIN_FILENO, &status) != 0)
            return error_system(errno, "cannot read standard input");
        return adopt(source, STDIN_FILENO, &status);
    }
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return open_header_file(source, path);

    source->directory = xstrdup(path);
    AUTO_FREE char *header_path = xasprintf("%s/data", path);
    if (stat(header_path, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOENT)
        return error_hint(error_new("'%s' is a directory that holds no recording", path),
                          "Name the recording itself with -i.");
    return open_header_file(source, header_path);
}

static int is_thread_file(const struct dirent *entry)
{
    uint64_t number;
    return text_starts_with(entry->d_name, THREAD_FILE_PREFIX) &&
           text_to_u64(entry->d_name + strlen(THREAD_FILE_PREFIX), &number);
}

static struct error *add_thread_file(struct source *source, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", source->directory, name);
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    TRY(check_owner(source, path, &status));
    return status.st_size ? map_file(source, fd, (size_t)status.st_size) : NULL;
}

struct error *source_add_thread_files(struct source *source)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(source->directory, &entries, is_thread_file, versionsort);
    if (count < 0)
        return cannot_open(errno, source->directory);
    struct error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_thread_file(source, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

struct error *source_spool(struct source *source, struct stream *pipe)
{
    AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    int failure = fd < 0 ? errno : 0;
    if (!failure)
        TRY(stream_spool(pipe, fd, &failure));
    if (failure)
        return error_system(failure, "it does not fit in memory");
    return map_file(source, fd, pipe->offset);
}

void source_close(struct source *source)
{
    vec_foreach (file, &source->files)
        munmap((void *)file->bytes, file->size);
    vec_free(&source->files);
    if (source->pipe_fd >= 0)
        close(source->pipe_fd);
    free(source->directory);
    free(source->name);
}

uint64_t source_last_write(const char *path)
{
    struct stat status;
    bool is_file = !text_equals(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? timespec_ns(status.st_mtim) : 0;
}
