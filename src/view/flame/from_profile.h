/* Fills a flame tree from a recording: the thread's name, then the stack with its inlined functions. */
#pragma once

#include "profile/quality.h"
#include "view/flame/event_choice.h"
#include "view/flame/tree.h"

/* Reads the profile. The tree stays empty if it has no samples. It is an error that the filter accepts none.
 * The quality is that of the samples in the tree. */
MUST_USE struct error *flame_from_profile(struct flame_tree *tree, struct profile *profile,
                                          const struct flame_source *source, struct quality *quality);
