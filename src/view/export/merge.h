/* Choosing among the measures of a stack set, and adding sets up. */
#pragma once

#include "view/export/stacks.h"
#include "view/flame/event_choice.h"

/* Leaves only the measure that a flame graph would show, which may be the wall clock. */
MUST_USE struct error *stack_set_choose_measure(struct stack_set *set, const struct flame_source *source);

/* Adds the other set, which is left fit only to be freed. Both must have the same measures, but for modifiers and for
 * a weight whose unit is unknown, of which the notifier hears. The name is the other's, for messages. */
MUST_USE struct error *stack_set_absorb(struct stack_set *set, struct stack_set *other, const char *name,
                                        const struct notifier *notifier);
