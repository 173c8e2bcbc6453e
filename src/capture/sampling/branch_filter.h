/* Which taken branches the processor is to keep, in the words of -j and of the term branch_type. */
#pragma once

#include "base/error.h"

/* Gives the branch_sample_type for a list such as "any_call,u". One that names no kind of branch takes any. */
MUST_USE struct error *branch_filter_parse(const char *text, uint64_t *filter);
