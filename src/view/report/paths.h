/* The first stage of a report: it reads the recording, and sums the samples that a report cannot tell apart.
 * Entries can be made from its result any number of times, under any order of the keys that it captured. */
#pragma once

#include "profile/python_callers.h"
#include "view/report/plan.h"

/* What is known of an observation apart from its place. */
struct context {
    uint32_t event; /* its index */
    uint32_t
        is_hidden; /* it is a guest's, or the filter refuses its thread or socket: it counts towards the totals only */
    const char *last_comm;
    struct key_value captured[MAX_SORT_KEYS]; /* by the keys that capture, in their order; the rest is not stored */
};

static inline bool is_guest_mode(uint32_t cpumode)
{
    return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

struct path {
    const uint32_t *sites; /* the call chain, in the order of the call trees */
    uint32_t depth;
    uint32_t leaf;    /* the site of the sampled instruction */
    uint32_t context; /* equal numbers mean equal contexts */
    struct amount amount;
};

/* The samples of one context at one instruction, which a site mostly does not tell from its neighbours. */
struct sampled_frame {
    const struct frame *frame;
    uint32_t context;
    uint32_t path_plus_one; /* 0 in a live set, which sums the frames of all paths */
    struct amount amount;
    enum hit_role role;
};

struct path_set {
    VEC(struct path) paths;                   /* in the order of their earliest samples */
    VEC(struct sampled_frame) sampled_frames; /* for annotation; one may be listed any number of times */
    struct site_table sites;
    uint64_t cut_samples; /* whose stacks were deeper than the plan allows */

    /* Private. */
    struct intern_table contexts, distinct_paths;
    struct path_source *source;
};

/* Fills a zeroed set, which must be freed even after a failure, and before the profile is closed. */
MUST_USE struct error *path_set_collect(struct path_set *set, struct profile *profile, const struct report_plan *plan);

/* Makes the paths again from memory, for keys with those traits, which the plan gains. They must have been collected
 * under that plan, with RETAIN_ROWS. All numbers of paths and sites change. */
void path_set_refine(struct path_set *set, struct report_plan *plan, unsigned traits);
void path_set_free(struct path_set *set);

static inline const struct context *path_context(const struct path_set *set, const struct path *path)
{
    return set->contexts.values.items[path->context].bytes;
}
