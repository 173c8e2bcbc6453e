/* Tells which rows of a profile changed between two recordings. docs/diff.md gives the method and its limits. */
#pragma once

#include "view/diff/portion.h"

#define SIGNIFICANCE_RISK 0.05
#define NO_PARENT UINT32_MAX

enum {
    /* A row with fewer in both recordings together could never be called changed, so it takes no part of the risk. */
    LEAST_TESTED_SAMPLES = 10
};

enum verdict {
    VERDICT_NOISE,     /* sampling explains it */
    VERDICT_UNSTEADY,  /* sampling does not, but the row varies that much by itself */
    VERDICT_DISPLACED, /* its share moved only because other rows changed */
    VERDICT_MORE,
    VERDICT_LESS,
    VERDICT_UNMATCHED, /* it goes by another name in each run, so nothing can be said; only callers give this one */
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];

static inline bool verdict_is_change(enum verdict verdict)
{
    return verdict == VERDICT_MORE || verdict == VERDICT_LESS;
}

struct judgement {
    enum verdict verdict;
    double margin; /* of the change in the row's share of everything, where 1 is the whole */
    double ratio;  /* of its cost after to its cost before, measured against the unchanged rows; may be infinite */
};

struct evidence {
    const portion_list *before, *after;
    size_t row_count;
    const uint32_t *parents; /* by row: an earlier row that includes it, or NO_PARENT. NULL if no row has one */
    const bool *is_kernel;   /* by row */
    size_t comparisons;      /* how many tables share the risk */
};

/* A judgement for each row, for the caller to free. */
struct judgement *judge_changes(const struct evidence *evidence);
