/* The shares of an annotation, summed by line of source. */
#pragma once

#include "view/annotate/annotation.h"

struct line_summary {
    VEC(struct annotation_line) lines; /* the sampled ones, the heaviest first; each has a file, a number and hits */
    struct arena arena;
};

/* It lives no longer than the annotation. */
struct line_summary line_summary_make(const struct annotation *annotation);

/* Fit for CLEANUP(line_summary_free). */
void line_summary_free(struct line_summary *summary);
