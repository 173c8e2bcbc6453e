/* The names and values by which pieces are told apart in a store. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct label {
    char *name, *value;
};

/* In the order of their names. A zeroed one is empty. */
typedef VEC(struct label) label_list;

/* Adds "NAME=VALUE". A name is as in Prometheus, and comes once. A value is any text but none. */
MUST_USE struct error *labels_parse(label_list *labels, const char *text);

/* Adds a label, unless there is one of that name. */
void labels_suggest(label_list *labels, const char *name, const char *value);
void labels_suggest_all(label_list *labels, const label_list *others);

void labels_free(label_list *labels);
