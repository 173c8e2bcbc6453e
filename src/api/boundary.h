/* The way from a caller into the rest of sear, and of failures back out. */
#pragma once

#include "base/error.h"
#include "sear/sear.h"

/* Runs the work, and turns its failure into a public one. If memory runs out, the work is dropped where it stands and
 * *is_abandoned is set. Nothing that it touched may then be used or freed, so no later work is run under that flag. */
const struct sear_error *boundary_call(struct error *(*work)(void *context), void *context, bool *is_abandoned);

MUST_USE struct error *boundary_check_flags(unsigned flags, unsigned known);
