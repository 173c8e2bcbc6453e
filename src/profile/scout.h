/* Surveys a mapped file ahead of the reader, on all cores. Each worker guesses where a record starts in its stretch.
 * A survey counts only if the reader arrives exactly at its block, so a wrong guess costs time and changes nothing. */
#pragma once

#include "profile/survey.h"

/* Start it zeroed. */
struct scout {
    VEC(struct survey *) surveys; /* by position */
    size_t next;
    uint64_t end; /* the position up to which it has looked */
};

/* Moves the index's reader past its next block and returns the survey of that, whose pages are evicted.
 * NULL if the caller must read that block itself. */
struct survey *scout_next(struct scout *scout, const struct index *index);

void scout_free(struct scout *scout);
