#include "capture/scribe/rotation.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/wall_clock.h"
#include "capture/signals.h"

enum {
    HUNDREDTH_NS = 10000000
};

static bool can_be_renamed(const char *path)
{
    struct stat status;
    return !text_equals(path, "-") && (lstat(path, &status) != 0 || S_ISREG(status.st_mode));
}

struct error *rotation_open(struct rotation *rotation, const struct rotation_options *options,
                            const struct writer_options *destination)
{
    *rotation = (struct rotation){options, *destination};
    if (options->stamps_names && !can_be_renamed(destination->path))
        return error_hint(
            error_new("'%s' is not a regular file, so no time can be added to its name", destination->path),
            "Name a file with -o FILE.");
    if (options->switches)
        signals_listen_for_user();
    sigset_t earlier = signals_admit_endings(); /* A FIFO opens only once it has a reader. */
    struct error *error = writer_open(destination, &rotation->writer);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return error;
}

void rotation_close(struct rotation *rotation)
{
    writer_close(rotation->writer);
    vec_foreach (path, &rotation->pieces)
        free(*path);
    vec_free(&rotation->pieces);
}

static bool is_time_up(struct rotation *rotation)
{
    uint64_t interval = rotation->options->interval_ms, now = monotonic_ms();
    if (!interval || now < rotation->due_at_ms)
        return false;
    bool is_running = rotation->due_at_ms;
    rotation->due_at_ms = now + interval - (is_running ? (now - rotation->due_at_ms) % interval : 0);
    return is_running;
}

bool rotation_is_due(struct rotation *rotation)
{
    if (!rotation->options->switches)
        return false;
    bool is_signalled = signals_take_user();
    return is_time_up(rotation) || is_signalled;
}

static char *stamped_name(const char *path, uint64_t stamp)
{
    struct tm date;
    char text[sizeof "20301231235959" * 2];
    strftime(text, sizeof text, "%Y%m%d%H%M%S", localtime_r(&(time_t){(time_t)(stamp / 100)}, &date));
    return xasprintf("%s.%s%02u", path, text, (unsigned)(stamp % 100));
}

/* Pieces may follow each other faster than the stamp advances, and local time may repeat an hour. */
static char *unused_name(struct rotation *rotation)
{
    rotation->last_stamp = max_u64(wall_clock_ns() / HUNDREDTH_NS, rotation->last_stamp + 1);
    for (;; rotation->last_stamp++) {
        char *name = stamped_name(rotation->destination.path, rotation->last_stamp);
        if (access(name, F_OK) != 0)
            return name;
        free(name);
    }
}

static void keep_newest(struct rotation *rotation, const char *name)
{
    vec_push(&rotation->pieces, xstrdup(name));
    if (rotation->pieces.count <= rotation->options->most_files)
        return;
    char **pieces = rotation->pieces.items;
    unlink(pieces[0]); /* It may have been taken away. */
    free(pieces[0]);
    memmove((void *)pieces, (void *)(pieces + 1), --rotation->pieces.count * sizeof *pieces);
}

static struct error *publish(struct rotation *rotation)
{
    AUTO_FREE char *name = unused_name(rotation);
    if (rename(rotation->destination.path, name) != 0)
        return error_system(errno, "cannot rename '%s' to '%s'", rotation->destination.path, name);
    if (rotation->options->most_files)
        keep_newest(rotation, name);
    if (rotation->options->announce)
        rotation->options->announce(name);
    return NULL;
}

struct error *rotation_finish_file(struct rotation *rotation, bool is_last, uint64_t *size)
{
    TRY(writer_finish(rotation->writer));
    *size = writer_totals(rotation->writer).file_bytes;
    if (rotation->options->stamps_names && !writer_is_at(rotation->writer, rotation->destination.path))
        return error_hint(error_new("'%s' was moved away while it was being recorded", rotation->destination.path),
                          "If other recorders run here at the same time, give each its own -o FILE.");
    writer_close(TAKE(rotation->writer));
    if (rotation->options->stamps_names)
        TRY(publish(rotation));
    return is_last ? NULL : writer_open(&rotation->destination, &rotation->writer);
}
