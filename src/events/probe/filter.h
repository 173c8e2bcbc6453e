/* Globs joined by "!", "&", "|" and brackets, as in "a* | (b* & !*c)". */
#pragma once

#include "base/error.h"

MUST_USE struct error *probe_filter_check(const char *filter);

/* The filter has passed the check. */
bool probe_filter_matches(const char *filter, const char *name);
