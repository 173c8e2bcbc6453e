/* The source file that a statement is in. */
#pragma once

#include "events/probe/lines.h"

/* A zeroed one is empty. */
struct source_text {
    char *path, *content;
    VEC(const char *) lines;
};

/* `directory` is NULL, or where to look for the file instead of where it was compiled. */
MUST_USE struct error *source_text_read(const struct scope_tree *tree, const struct statement *statement,
                                        const char *directory, struct source_text *out);

/* Fit for CLEANUP(source_text_free). */
void source_text_free(struct source_text *text);
