/* One annotated function as a list with a selected line, and the ways to move through it. */
#pragma once

#include "tui/list.h"
#include "view/annotate/style.h"

enum offset_level {
    OFFSETS_OF_TARGETS,
    OFFSETS_OF_CALLS_TOO,
    OFFSETS_OF_ALL,
    OFFSET_LEVEL_COUNT,
};

/* What the keys switch. It holds for every function that is visited. */
struct listing_style {
    struct annotation_style shared;
    enum offset_level offsets;
    bool shows_addresses; /* in place of offsets */
    bool shows_line_numbers;
    bool shows_jump_sources;
    bool shows_objdump_text;
    bool hides_arrows;
};

struct listing {
    struct annotation *annotation; /* owned */
    VEC(size_t) rows;              /* the lines that are shown, in order */
    VEC(size_t) origins;           /* the lines of the jumps that were followed */
    struct list list;
};

/* Takes the annotation, and selects its hottest line. */
struct listing listing_new(struct annotation *annotation, const struct listing_style *style);
void listing_free(struct listing *listing);

/* Chooses the rows again. The selection stays, or moves to the next line that is shown. */
void listing_restyle(struct listing *listing, const struct listing_style *style);

/* NO_LINE if there are no rows. */
size_t listing_selected(const struct listing *listing);
void listing_select(struct listing *listing, size_t line);

enum heat_step {
    STEP_TO_HOTTEST,
    STEP_TO_COOLER,
    STEP_TO_HOTTER,
};

/* The steps go round the lines that have samples. Returns false if there are none. */
bool listing_step(struct listing *listing, enum heat_step step);

/* Whether the line, as the style shows it, holds the text in any case. No line holds the empty text. */
bool listing_line_matches(const struct annotation_line *line, const struct listing_style *style, const char *text);

/* Selects the next line that matches, going round the end. Returns whether there is one. */
bool listing_search(struct listing *listing, const struct listing_style *style, const char *text, bool is_backward);

static inline const char *listing_line_text(const struct annotation_line *line, const struct listing_style *style)
{
    return line->kind == LINE_INSTRUCTION && style->shows_objdump_text ? line->instruction->text : line->text;
}
