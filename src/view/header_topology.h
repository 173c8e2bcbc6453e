/* The parts of a header that only -I shows. */
#pragma once

#include "base/output.h"
#include "perfdata/features.h"

typedef void topology_printer(const struct features *features, struct output *out);

/* NULL for a feature that is no such part. */
topology_printer *header_topology_printer(unsigned feature);
