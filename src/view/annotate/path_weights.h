/* The weights of an annotation, taken from the paths of a report. */
#pragma once

#include "view/annotate/annotation.h"
#include "view/report/paths.h"

/* A zeroed one is empty. */
struct path_weights {
    struct annotation_column column;
    VEC(struct frame_hits) frames;
};

/* Fills the store with the samples of that event. The result points into it, until the next call. */
struct annotation_weights path_weights_gather(struct path_weights *store, const struct path_set *paths,
                                              const struct event *event);

static inline void path_weights_free(struct path_weights *store)
{
    vec_free(&store->frames);
}
