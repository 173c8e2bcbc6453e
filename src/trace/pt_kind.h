/* Intel Processor Trace. */
#pragma once

#include "trace/decoder.h"

extern const struct trace_kind intel_pt_kind;
