/* What can be learnt from lines of `perf script` without knowing those before them. One thread uses a scanner. */
#pragma once

#include "base/output.h"
#include "view/flame/import/imprints.h"
#include "view/flame/import/script_line.h"
#include "view/flame/import/script_place.h"

#define FRAME_SHAPE UINT32_MAX /* of a line that is a tab, an address and a place */

struct scanned_line {
    struct piece text;
    struct imprint print; /* of the place */
    uint32_t shape;       /* unless the line is blank */
    uint32_t place_number;
    struct extent place; /* of a FRAME_SHAPE, or of a sample that has an address; otherwise at offset 0 */
    bool is_kernel_address;
};

/* A zeroed one is ready. */
struct script_scanner {
    VEC(struct scanned_line) lines;

    /* Lines with every digit as 0, and how each is laid out. */
    struct imprints shapes;
    VEC(struct script_line) by_shape;
    struct output scratch;

    /* Most samples without a chain end in their place, and have it in one column. Known by the shape of what comes
     * before that and by the rest as it is, such a line is hashed once and not twice. */
    uint32_t place_column; /* 0 until one is met */
    struct imprints short_samples;
    VEC(struct short_sample) by_short_sample;

    struct imprints place_texts;
    VEC(struct script_place) places; /* by number; the caller describes them */
} __attribute__((aligned(128)));

/* Replaces the scanner's lines by those of the block. */
void script_scan(struct script_scanner *scanner, struct piece block, char separator);

/* Takes one of the lines for an indented address and a place, unless it is not. */
bool script_scan_as_frame(struct script_scanner *scanner, struct scanned_line *line);

void script_scanner_free(struct script_scanner *scanner);
