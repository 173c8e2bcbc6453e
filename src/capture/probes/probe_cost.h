/* What a pair of probes costs on this machine, measured on a function that sear calls and that does next to nothing. */
#pragma once

#include "base/error.h"

struct probe_cost {
    uint64_t per_call_ns; /* by which each call delays its caller */
    uint64_t inside_ns;   /* the part of that which lies between the two time stamps */
};

MUST_USE struct error *probe_cost_measure(bool of_kernel, struct probe_cost *cost);
