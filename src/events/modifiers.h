/* The letters after an event or a group, as in "cycles:upp". */
#pragma once

#include "events/event_list.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWe"

/* What is wrong with the letters, or NULL. Sets the index of the letter at fault. */
const char *modifiers_check(const char *letters, size_t *fault);

/* A group's letters add to those of each member. */
void modifiers_apply(struct event_spec *event, const char *letters, bool of_group);
