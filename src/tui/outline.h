/* One section of a report, which need not be ranked, as rows that fold: entries, the levels of a hierarchy, and call
 * trees. What lies under a row is built when the row is first unfolded. */
#pragma once

#include "tui/outline_rows.h"
#include "view/report/call_tree.h"
#include "view/report/columns.h"

struct node {
    const struct entry *entry; /* NULL in a call tree */
    struct node *parent, *children;
    uint32_t child_count;
    uint32_t site;
    uint32_t depth;
    bool is_open;
    bool is_tied;         /* with the sibling before it, in its first figure: the order of the two is still open */
    bool has_figure;      /* in a call tree, where the frames that follow without a branch have none */
    struct amount amount; /* in a call tree */
    uint64_t whole;       /* what that is a share of */
    uint64_t key;         /* private */
};

/* Set the first three fields, zero the rest, and call outline_start. */
struct outline {
    struct columns columns; /* it takes them over */
    struct map
        *unfolded; /* by a hash of the rows' text. It is kept up to date, so that a later outline opens the same rows */
    double percent_limit;

    struct rows rows; /* in view, as of the last outline_list */

    /* Private. */
    struct node root;
    uint32_t function_level; /* of the column of functions, or NO_FUNCTIONS */
    struct arena arena;
    struct call_tree_builder trees;
    struct output text;
};

void outline_start(struct outline *outline);
void outline_free(struct outline *outline);

/* Lists the entries whose function has that text in its name, or without a column of functions, any key has. */
void outline_list(struct outline *outline, const char *text);

bool outline_can_unfold(const struct outline *outline, const struct node *node);

/* NULL stands for all the entries. The rows must be listed again afterwards. */
void outline_fold(struct outline *outline, struct node *node, bool is_open, bool with_descendants);

/* Finds a row again in a later outline. A zeroed one finds none. */
struct bookmark {
    uint64_t key;
    uint64_t place; /* rules out most rows without making their text */
};

struct bookmark outline_bookmark(struct outline *outline, struct node *node);

/* The number of rows if it is not in view. */
size_t outline_find(struct outline *outline, struct bookmark bookmark);

const struct site *outline_site(const struct outline *outline, const struct node *node);

/* Whether an entry's row shows that column. */
static inline bool node_has_column(const struct node *node, const struct column *column)
{
    return column->field.figure || column->field.level == node->depth;
}
