/* Fills a flame tree from a recording: the thread's name, then the stack with its inlined functions. */
#pragma once

#include "view/filter.h"
#include "view/flame/tree.h"

struct flame_source {
    const struct filter *filter;
    const char *event;               /* its modifiers may be left out; NULL takes the first event that has samples */
    const struct notifier *notifier; /* hears which event was taken, where there was a choice */
};

/* Reads the profile. Events are never summed together, and it is an error that there is nothing to draw. */
MUST_USE struct error *flame_from_profile(struct flame_tree *tree, struct profile *profile,
                                          const struct flame_source *source);
