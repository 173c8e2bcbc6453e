/* The lines of a text, one at a time, and the account of those that could not be read. */
#pragma once

#include "view/flame/import/decoder.h"
#include "view/flame/import/piece.h"

enum {
    LINES_EXPLAINED = 5,
    DEEPEST_TEXT_STACK = 65536
};

#define STACK_TOO_DEEP "its stack has more than 65536 frames"

/* Start it as {.decoder = ...}. */
struct lines {
    struct decoder *decoder;
    struct piece block; /* whole lines that are still to come */
    char separator;
    uint64_t number; /* of the last line given */
    struct error *failure;
    uint64_t kept_frames; /* the caller's count, by which a text that grows too far is refused */

    uint64_t skipped;
    struct skipped_line {
        uint64_t number;
        const char *cause;
    } first_skipped[LINES_EXPLAINED];
};

/* Replaces the block by the next one. False at the end, and after a failure. */
bool lines_refill(struct lines *lines);

/* Takes the first line off a block that is not empty, and gives it without blanks at its end. */
static inline struct piece lines_split(struct piece *block, char separator)
{
    const char *end = memchr(block->start, separator, piece_size(*block));
    struct piece line = {block->start, end ? end : block->end};
    block->start = end ? end + 1 : block->end;
    /* Files that were joined have a byte-order mark each. */
    if (UNLIKELY(piece_starts_with(line, "\xef\xbb\xbf")))
        line.start += 3;
    return piece_trim_end(line);
}

/* The line is valid until the next call. */
static inline bool lines_next(struct lines *lines, struct piece *line)
{
    if (UNLIKELY(lines->block.start == lines->block.end) && !lines_refill(lines))
        return false;
    lines->number++;
    *line = lines_split(&lines->block, lines->separator);
    return true;
}

/* Fails if that much input has given too many frames to keep, or hardly anything but lines that were skipped. */
MUST_USE struct error *lines_check_progress(const struct lines *lines, uint64_t stored_size);

/* Fails if the next line may not be that long. */
MUST_USE struct error *lines_check_length(const struct lines *lines, size_t length);

/* Notes that a line was not used. The cause must outlive the lines. */
void lines_skip(struct lines *lines, uint64_t number, const char *cause);

/* Any text has a few lines that pass for stacks, as source code does. Fails if far more were skipped than the samples
 * that were found. */
MUST_USE struct error *lines_check_plausible(const struct lines *lines, const char *name, uint64_t found);

/* Gives the failure to read, if there was one. Skipped lines are a warning, or an error if nothing else was found. */
MUST_USE struct error *lines_conclude(struct lines *lines, const char *name, bool has_found_any,
                                      const struct notifier *notifier);
