/* Handling of strings that came from a user or from a profiled program. */
#pragma once

#include <string.h>

#include "base/macros.h"

static inline bool text_equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* Either may be NULL, which equals only itself. */
static inline bool text_equals_or_both_null(const char *a, const char *b)
{
    return a && b ? text_equals(a, b) : a == b;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* For qsort, on an array of strings. */
int text_compare_items(const void *left, const void *right);

/* Puts a fresh copy in lower case, in place, and passes it on. */
char *text_lowered(char *copy);

/* What follows the last slash. */
const char *text_base_name(const char *path);

/* Replaces each control character, C1 ones in UTF-8 too, with '?', so that a name can neither drive a terminal
 * nor forge a line of output. */
void text_disarm(char *name);

/* The same for laid-out text, whose newlines and tabs stay. */
void text_disarm_lines(char *text, size_t size);

/* A whole decimal or 0x number with no sign, no blanks and no overflow. */
bool text_to_u64(const char *text, uint64_t *value);

/* Finds the candidate that a slip was most likely meant to be. Start it as {.word = slip}. */
struct nearest {
    const char *word;
    const char *best; /* NULL while no candidate is close */
    size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *candidate);
