/* Which sampled function a user means by a name. */
#pragma once

#include "view/annotate/hot_list.h"

/* The name may be mangled or not, and may leave out template arguments and parameters. */
bool function_is_called(const struct function *function, const char *name);

/* Gives the error a hint: the hottest names that hold the word, or else one that is spelled nearly like it. */
NEVER_NULL struct error *function_suggest_names(struct error *error, const struct hot_list *list, const char *word);
