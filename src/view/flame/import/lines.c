#include "view/flame/import/lines.h"

#include <inttypes.h>

#define WHAT_IS_READ "Give a recording, the output of 'perf script', or folded stacks such as 'main;work 25'."

enum {
    BLOCK_SIZE = 128 << 10,
    LONGEST_LINE = 64 << 20,
    SIZE_OF_PATIENCE = 64 << 20 /* an input may have no end */
};

/* The size of the whole lines in the window. */
static size_t measure_block(struct lines *lines, const struct stream *window)
{
    if (!lines->separator && memchr(window->at, '\n', stream_size(window)))
        lines->separator = '\n';
    if (!lines->separator && memchr(window->at, '\r', stream_size(window) - 1))
        lines->separator = '\r';
    const uint8_t *last = lines->separator ? memrchr(window->at, lines->separator, stream_size(window)) : NULL;
    return last ? (size_t)(last + 1 - window->at) : 0;
}

struct error *lines_check_progress(const struct lines *lines, uint64_t stored_size)
{
    if (stored_size > SIZE_OF_PATIENCE && lines->skipped > lines->number - lines->number / 10)
        return error_hint(
            error_new("after %d MiB, over nine in ten of its lines are not stacks", SIZE_OF_PATIENCE >> 20),
            WHAT_IS_READ);
    return decoder_check_frames(stored_size, lines->kept_frames);
}

struct error *lines_check_length(const struct lines *lines, size_t length)
{
    if (length > LONGEST_LINE)
        return error_new("line %" PRIu64 " is longer than %d MiB", lines->number + 1, LONGEST_LINE >> 20);
    return NULL;
}

static struct error *read_block(struct lines *lines)
{
    struct stream *window = &lines->decoder->window;
    TRY(lines_check_progress(lines, decoder_stored_size(lines->decoder)));
    size_t size = 0;
    for (size_t wanted = BLOCK_SIZE; !size; wanted *= 2) {
        TRY(lines_check_length(lines, wanted));
        TRY(decoder_fill(lines->decoder, wanted));
        if (!stream_size(window))
            return NULL;
        size = measure_block(lines, window);
        if (stream_size(window) < wanted)
            size = stream_size(window);
    }
    if (!lines->separator)
        lines->separator = '\n';
    lines->block = (struct piece){(const char *)window->at, (const char *)window->at + size};
    stream_consume(window, size);
    return NULL;
}

bool lines_refill(struct lines *lines)
{
    lines->block = (struct piece){0};
    if (!lines->failure)
        lines->failure = read_block(lines);
    return lines->block.start;
}

void lines_skip(struct lines *lines, uint64_t number, const char *cause)
{
    if (lines->skipped < LINES_EXPLAINED)
        lines->first_skipped[lines->skipped] = (struct skipped_line){number, cause};
    lines->skipped++;
}

struct error *lines_check_plausible(const struct lines *lines, const char *name, uint64_t found)
{
    if (lines->failure || !found || lines->skipped <= found || lines->skipped <= lines->number / 3)
        return NULL;
    const struct skipped_line *first = lines->first_skipped;
    return error_hint(error_new("%s is not a profile: %" PRIu64 " of its %" PRIu64
                                " lines are not stacks, such as line %" PRIu64 ": %s",
                                name, lines->skipped, lines->number, first->number, first->cause),
                      WHAT_IS_READ);
}

struct error *lines_conclude(struct lines *lines, const char *name, bool has_found_any, const struct notifier *notifier)
{
    if (lines->failure)
        return error_wrap(TAKE(lines->failure), "cannot read %s", name);
    const struct skipped_line *skipped = lines->first_skipped;
    if (lines->skipped && !has_found_any)
        return error_hint(error_new("%s has no stacks: line %" PRIu64 ": %s", name, skipped->number, skipped->cause),
                          WHAT_IS_READ);
    for (uint64_t i = 0; i < min_u64(lines->skipped, LINES_EXPLAINED); i++)
        notify_warning(notifier, "%s: skipped line %" PRIu64 ": %s", name, skipped[i].number, skipped[i].cause);
    if (lines->skipped > 1)
        notify_warning(notifier, "%s: skipped %" PRIu64 " of %" PRIu64 " lines", name, lines->skipped, lines->number);
    return NULL;
}
