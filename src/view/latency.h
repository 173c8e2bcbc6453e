/* The durations of a function's calls as text: figures, a histogram, and what was not timed. */
#pragma once

#include "base/output.h"
#include "capture/probes/latency.h"

void latency_write(const struct latency_options *options, const struct latency_result *result, struct output *out);
