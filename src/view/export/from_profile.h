/* Fills a stack set from a recording. */
#pragma once

#include "view/export/stacks.h"
#include "view/flame/event_choice.h"

/* Reads the profile into an empty set, with a measure for each event that has samples. The source's event is not
 * looked at. It is an error that the filter accepts no sample. */
MUST_USE struct error *stacks_from_profile(struct stack_set *set, struct profile *profile,
                                           const struct flame_source *source, struct stack_detail detail);
