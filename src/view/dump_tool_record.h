/* The records that tools write, as -D prints them. */
#pragma once

#include "base/output.h"
#include "perfdata/record.h"

/* All that follows "PERF_RECORD_TYPE", as far as the record is whole. As in perf, that may be nothing, or lack a
 * newline. */
MUST_USE struct error *dump_tool_record(struct output *out, const struct record *record);
