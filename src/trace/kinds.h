/* The kinds of hardware trace, by their number in an AUXTRACE_INFO record. */
#pragma once

#include "trace/decoder.h"

/* NULL for one that sear does not decode. */
const struct trace_kind *trace_kind_of(uint32_t number);

/* NULL for an unknown one. */
const char *trace_kind_name(uint32_t number);
