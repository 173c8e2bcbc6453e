/* A call tree as text, in each of perf's shapes. */
#pragma once

#include "view/report/call_tree.h"
#include "view/report/columns.h"

/* Appends to an output in memory. Prints nothing for a tree in which no branch reaches the threshold. */
void call_tree_print(const struct call_node *root, const struct columns *columns, const struct entry *entry,
                     struct output *out);

/* The name of one frame in a tree. */
void call_tree_print_site(const struct site *site, enum graph_grain grain, struct output *out);
