/* The sets of CPUs in the records that tools write, as -D prints them. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

/* Consumes a set in any of its three forms, and writes a line such as "0-2,5". */
void dump_cpu_map(struct output *out, struct cursor *in);
