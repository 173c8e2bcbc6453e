/* Fills a flame tree from folded stacks or from the output of `perf script`, whichever the text is. */
#pragma once

#include "view/flame/event_choice.h"
#include "view/flame/import/decoder.h"
#include "view/flame/tree.h"

struct text_source {
    struct flame_source choice;
    const char *name; /* for messages */
    bool keep_mangled;
};

/* Reads the text to its end. The tree stays empty if the text has no samples. */
MUST_USE struct error *flame_from_text(struct flame_tree *tree, struct decoder *text, const struct text_source *source);

/* What a text may say of a sample. */
enum text_fact {
    FACT_EVENT = 1 << 0,
    FACT_COMM = 1 << 1,
    FACT_PID = 1 << 2,
    FACT_TID = 1 << 3,
    FACT_CPU = 1 << 4,
    FACT_TIME = 1 << 5,
    FACT_MODULE = 1 << 6,
    FACT_SYMBOL = 1 << 7,
};

/* The first option in use that needs more than those facts, or NULL. */
const char *text_source_unmet_option(const struct text_source *source, unsigned facts);
