/* What a report is to count and show, once the user's wishes have met the recording. */
#pragma once

#include <regex.h>

#include "base/text.h"
#include "view/filter.h"
#include "view/report/arrangement.h"

/* perf's default, which holds for the chains that the kernel walked. */
#define DEFAULT_MAX_DEPTH 127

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

/* What is kept beyond the needs of the plan's own report. */
enum retention {
    RETAIN_NOTHING,
    RETAIN_FRAMES, /* the names of functions, and the sampled frames */
    RETAIN_ROWS,   /* also what path_set_refine needs */
};

struct report_plan {
    struct sort_order order;
    struct arrangement arrangement;
    const char *sort_text;    /* as the user gave it, or the default */
    struct graph_style graph; /* its order is not ORDER_DEFAULT; its shape is GRAPH_NONE without call chains */
    const struct filter *filter;
    enum inlining inlining;
    enum grouping grouping;
    enum retention retention;
    const regex_t *ignored_callees; /* functions that stand for all that they call; or NULL */
    uint32_t max_depth;             /* 0 for the default */
    size_t ranking_member;          /* of a group */
    bool hides_unresolved;          /* samples and frames without a function are dropped */
    bool hides_orphans;             /* only entries with a parent are shown */
    bool keeps_empty_events;
    bool starts_with_symbol; /* by the order of --sort alone */
    bool sums_children;      /* an entry is also charged for all that it called */
    bool counts_branches;    /* in place of samples */
    bool is_relative;        /* percentages are of what the filter lets through */
};

static inline bool plan_needs_stacks(const struct report_plan *plan)
{
    return plan->sums_children || plan->graph.shape != GRAPH_NONE || plan->order.traits & KEY_NEEDS_STACKS;
}

/* Its place in the order, or the order's count if it is absent. */
static inline size_t plan_find_key(const struct report_plan *plan, const char *name)
{
    size_t key = 0;
    while (key < plan->order.count && !text_equals(plan->order.keys[key]->name, name))
        key++;
    return key;
}

/* Fit for CLEANUP(plan_free) on a zeroed plan. */
static inline void plan_free(struct report_plan *plan)
{
    sort_order_free(&plan->order);
}
