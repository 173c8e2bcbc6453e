/* From the description of a probe to the lines that tracefs takes. */
#pragma once

#include "events/probe/registry.h"
#include "events/probe/syntax.h"
#include "events/probe/target.h"

/* Appends one for each place. Their names may repeat, and their strings live as long as the target. */
MUST_USE struct error *probe_define(struct probe_target *target, const struct probe_spec *spec, probes *out);

/* The reverse: the place of a probe that tracefs lists, in terms of functions and lines where those are known.
 * The target is zeroed at first, and is kept from one call to the next, as are the options. */
const char *probe_describe(struct probe_target *target, struct probe_options *options, const struct probe *probe);
