/* Which sampled function a user means by a name. */
#pragma once

#include "view/annotate/hot_list.h"

/* The name may be mangled or not, and may leave out what view/spelling.h allows. */
bool function_is_called(const struct function *function, const char *name);

/* Gives the error a hint: the hottest names that hold the word, or else one that is spelled nearly like it. */
NEVER_NULL struct error *function_suggest_names(struct error *error, const struct hot_list *list, const char *word);

/* Whether one of its samples is in code that was inlined from a function of that name. */
bool function_has_inlined(struct profile *profile, const struct hot_function *hot, const char *name);

/* Whether any frame of any stack is in a function of that name. Reads the profile; false if that fails. */
bool function_is_on_stacks(struct profile *profile, const char *name);
