/* What a report is to count and show, once the user's wishes have met the recording. */
#pragma once

#include "view/filter.h"
#include "view/report/sort_key.h"

enum inlining {
    INLINE_WHERE_UNWOUND,
    INLINE_NOWHERE,
    INLINE_EVERYWHERE,
};

enum grouping {
    GROUP_AS_RECORDED,
    GROUP_NOTHING,
    GROUP_EVERYTHING,
};

struct report_plan {
    struct sort_order order;
    struct graph_style graph; /* its order is not ORDER_DEFAULT; its shape is GRAPH_NONE without call chains */
    const struct filter *filter;
    enum inlining inlining;
    enum grouping grouping;
    uint32_t max_depth;   /* 0 for whole stacks */
    bool sums_children;   /* an entry is also charged for all that it called */
    bool counts_branches; /* in place of samples */
    bool is_relative;     /* percentages are of what the filter lets through */
};

static inline bool plan_needs_stacks(const struct report_plan *plan)
{
    return plan->sums_children || plan->graph.shape != GRAPH_NONE || plan->order.traits & KEY_NEEDS_STACKS;
}

/* Fit for CLEANUP(plan_free) on a zeroed plan. */
static inline void plan_free(struct report_plan *plan)
{
    sort_order_free(&plan->order);
}
