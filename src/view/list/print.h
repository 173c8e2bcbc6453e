/* The three layouts of `list`. */
#pragma once

#include "base/output.h"
#include "view/list/entry.h"

struct list_style {
    bool shows_summaries;
    bool shows_descriptions; /* the long ones, in place of the summaries */
    bool shows_encodings;
    size_t width; /* at which those are wrapped */
};

void list_print(const struct list_entries *list, const struct list_style *style, struct output *out);

/* The names alone, each followed by a blank. Only a terminal gets a newline. */
void list_print_names(const struct list_entries *list, struct output *out);

void list_print_json(const struct list_entries *list, struct output *out);
