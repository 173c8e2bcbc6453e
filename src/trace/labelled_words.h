/* A row of numbers in a record, as -D prints it. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

/* A number of 64 bits in a record, and what is printed before it. */
struct labelled_word {
    const char *label;
    bool is_hex;
};

/* Stops at the end of the record, since each version of these has more words. */
void labelled_words_write(struct output *out, struct cursor *in, const struct labelled_word *words, size_t count);
