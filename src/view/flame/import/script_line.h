/* What one line of `perf script` is, and where its fields lie. Any field may be absent, so they are told by their
 * form, their order and the widths of their columns:
 *
 *     COMM PID/TID [CPU] MISC DATE CLOCK TIME: PERIOD EVENT: anything ADDRESS SYMBOL (MODULE) anything
 *
 * The result never depends on which digit stands in a place, so lines that differ only in digits can share it. */
#pragma once

#include "view/flame/import/piece.h"

enum line_kind {
    LINE_UNKNOWN,
    LINE_BLANK,
    LINE_COMMENT,
    LINE_SAMPLE,
    LINE_FRAME,    /* of a call chain */
    LINE_SOURCE,   /* the file and line of the frame before it */
    LINE_DETAIL,   /* more about a sample: registers, instructions, source code */
    LINE_SIDEBAND, /* a record that is not a sample */
};

/* A part of a line. Its size is 0 if it is absent. */
struct extent {
    uint32_t offset, size;
};

struct script_line {
    enum line_kind kind;
    bool is_certain; /* no stray message looks like this sample */
    bool is_aligned; /* the thread's name fills its column, as it does without call chains */
    bool has_address;
    struct extent comm, pid, tid, cpu, time, period, event; /* without their punctuation; a lone id is the tid */
    struct extent address, place;                           /* the place is "SYMBOL (MODULE)", or either */
};

/* The line has no blanks at its end. */
struct script_line script_line_parse(struct piece line);

static inline struct piece extent_in(struct piece line, struct extent extent)
{
    return (struct piece){line.start + extent.offset, line.start + extent.offset + extent.size};
}

/* Splits an indented "ADDRESS PLACE". */
static inline bool script_line_split_frame(struct piece line, struct piece *address, struct piece *place)
{
    const char *at = line.start;
    while (at < line.end && is_blank(*at))
        at++;
    address->start = at;
    while (at < line.end && is_hex_digit(*at))
        at++;
    address->end = at;
    *place = piece_trim((struct piece){at, line.end});
    return address->start > line.start && address->end > address->start && (at == line.end || is_blank(*at));
}
