/* Fills a flame tree from a recording: the thread's name, then the stack with its inlined functions. */
#pragma once

#include "profile/quality.h"
#include "view/flame/event_choice.h"
#include "view/flame/tree.h"

/* Sums the samples that the filter accepts, with their whole stacks; the aggregation's own selection is replaced.
 * It is an error that there are samples and the filter accepts none. */
MUST_USE struct error *flame_sum_stacks(struct profile *profile, const struct filter *filter,
                                        struct aggregation aggregation, struct table *table);

/* Whether its periods are nanoseconds. */
bool flame_event_counts_time(const struct event *event);

/* Reads the profile. The tree stays empty if it has no samples. It is an error that the filter accepts none.
 * The quality is that of the samples in the tree. */
MUST_USE struct error *flame_from_profile(struct flame_tree *tree, struct profile *profile,
                                          const struct flame_source *source, struct quality *quality);
