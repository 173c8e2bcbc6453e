/* A recording's header as text, in perf's layout. */
#pragma once

#include "base/output.h"
#include "perfdata/recording.h"

/* The text of `report --header-only`, which `report --header` and `script --header` put before their own.
 * `full` (-I) adds the topologies and caches. */
void header_print(const struct recording *recording, bool full, struct output *out);
