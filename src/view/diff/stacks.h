/* Two profiles as one flame tree: it has the stacks of both, and the weights of the newer. */
#pragma once

#include "base/output.h"
#include "view/diff/significance.h"
#include "view/flame/tree.h"

struct node_change {
    uint64_t old_self, old_total;
    uint64_t gone;              /* the old total of the children that have no weight now */
    struct judgement judgement; /* of the node's total */
};

struct flame_diff {
    struct flame_measure old_measure; /* without its event, which is that of the tree if both are known */
    struct node_change *nodes;        /* by node of the tree */
    uint64_t gone;                    /* the sum over the nodes that still have weight */
    uint32_t largest_gone;            /* the heaviest such child, or FLAME_ROOT */
    double total_ratio;               /* new to old, or NAN if their units may differ */
};

static inline double flame_diff_percent_of_old(const struct flame_diff *diff, uint64_t weight)
{
    return 100 * (double)weight / (double)max_u64(diff->nodes[FLAME_ROOT].old_total, 1);
}

/* What decides the colour of a frame. */
enum tint {
    TINT_MUCH_LESS,
    TINT_LESS,
    TINT_SAME,
    TINT_MORE,
    TINT_MUCH_MORE,
    TINT_COUNT
};

/* The names are those of the style sheets. */
extern const char *const tint_names[TINT_COUNT], *const tint_legends[TINT_COUNT];

enum tint tint_of(struct judgement judgement);

/* A picture gives a frame's two weights beside its verdict, which must then say that it is about shares. */
const char *verdict_in_picture(enum verdict verdict);

/* Says how the total changed, which no verdict does. The text needs no escaping. */
void flame_diff_write_total(const struct flame_diff *diff, struct output *out);

/* Takes two unfinished trees that keep portions, adds the old one's stacks to the other, and finishes that.
 * The diff must be freed even after a failure. */
MUST_USE struct error *flame_diff_make(struct flame_diff *diff, struct flame_tree *old, struct flame_tree *tree);
void flame_diff_free(struct flame_diff *diff);
