#include "store/piece.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "perfdata/file_header.h"

static struct error *examine(struct piece *piece, const struct piece_options *options, const uint8_t *bytes,
                             size_t size)
{
    CLEANUP(recording_freep) struct recording *recording = recording_new();
    TRY(read_preamble(recording, bytes, size));
    struct data_section data = {.completeness = RECORDING_UNFINISHED};
    if (!recording->is_pipe_format)
        TRY(read_file_header(recording, bytes, size, options->path, NULL, &data));

    /* The features come last, and every recorder names its host among them. */
    if (!options->takes_unfinished && (data.completeness != RECORDING_WHOLE || !recording->hostname))
        return error_hint(error_new(recording->is_pipe_format ? "it is in the pipe format, which does not mark its end"
                                                              : "it is still being written, or was never finished"),
                          "If nothing will be added to it, --unfinished sends what it holds.");
    piece->id = digest_of(bytes, size);
    labels_suggest_all(&piece->labels, options->labels);
    if (recording->hostname && *recording->hostname)
        labels_suggest(&piece->labels, "host", recording->hostname);
    return NULL;
}

struct error *piece_identify(struct piece *piece, const struct piece_options *options)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_open_regular(options->path, &fd, &piece->status));
    size_t size = (size_t)piece->status.st_size;
    if (!size)
        return error_new("it is empty");
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_system(errno, "cannot read it");
    struct error *error = examine(piece, options, bytes, size);
    munmap(bytes, size);
    return error;
}

struct error *piece_check_unchanged(const struct piece *piece, const char *path)
{
    const struct stat *then = &piece->status;
    struct stat now;
    if (stat(path, &now) != 0)
        return error_system(errno, "cannot find it again");
    bool is_same = now.st_dev == then->st_dev && now.st_ino == then->st_ino && now.st_size == then->st_size &&
                   timespec_ns(now.st_mtim) == timespec_ns(then->st_mtim);
    return is_same ? NULL : error_new("it has changed meanwhile");
}

void piece_free(struct piece *piece)
{
    labels_free(&piece->labels);
    stack_set_free(&piece->stacks);
}
