/* Cuts call chains down to what the plan wants of them. */
#pragma once

#include "profile/aggregate.h"
#include "view/report/plan.h"

/* Set the first two fields and zero the rest. */
struct trimmer {
    const struct report_plan *plan;
    struct site_table *sites;
    uint64_t cut_samples; /* whose stacks were deeper than the plan allows */

    /* Private. */
    VEC(uint8_t) verdicts; /* by site */
};

/* Appends the sites of the row's stack, leaf first. Where callees are ignored, *leaf becomes their caller. */
void trimmer_add_sites(struct trimmer *trimmer, const struct table *table, const struct row *row,
                       const struct space *space, uint32_t *leaf, struct site_list *out);
void trimmer_free(struct trimmer *trimmer);

/* The index from which the frames of the row show their inlined functions. */
static inline uint32_t first_inlined_frame(const struct report_plan *plan, const struct row *row)
{
    if (plan->inlining == INLINE_WHERE_UNWOUND)
        return row->unwound_from;
    return plan->inlining == INLINE_EVERYWHERE ? 0 : row->depth;
}
