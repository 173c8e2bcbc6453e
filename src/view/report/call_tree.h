/* The call tree of one entry, built when it is wanted and only as far as the plan's threshold lets it show. */
#pragma once

#include <math.h>

#include "view/report/report.h"

/* A run of sites with no branching. It ends where chains part, or where one of them ends. */
struct call_node {
    const uint32_t *sites;
    uint32_t length; /* 0 only in the root */
    uint32_t child_count;
    struct call_node *children; /* those that reach the threshold, the heaviest first */
    const struct call_node *parent;
    struct amount total; /* of the chains that reach the node */
    struct amount own;   /* of those that end with it */
};

/* Working memory for one thread. A zeroed one is ready. */
struct call_tree_builder {
    struct arena nodes;
    VEC(struct strand) strands, spare_strands;
    VEC(struct bundle) bundles;
    VEC(uint32_t) bundle_by_label;
};

/* False if the entry's tree is sure to be empty. It builds nothing. */
bool call_tree_may_show(const struct report *report, const struct report_section *section, const struct entry *entry);

/* The root lives until the builder's next use. */
const struct call_node *call_tree_build(struct call_tree_builder *builder, const struct report *report,
                                        const struct report_section *section, const struct entry *entry);
void call_tree_builder_free(struct call_tree_builder *builder);

/* The least weight that reaches the threshold, as a share of that whole. It is rounded as in perf. */
static inline uint64_t call_tree_minimum(const struct graph_style *style, uint64_t whole)
{
    double minimum = (double)whole * (style->threshold / 100);
    if (minimum >= (double)whole)
        return whole;
    return (uint64_t)(style->shape == GRAPH_FRACTAL ? ceil(minimum) : minimum);
}
