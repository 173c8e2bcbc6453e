/* A file that is not found would give an error whenever the trace enters it. Only the first ones are shown. */
#pragma once

#include "base/map.h"
#include "trace/decoder.h"

/* Takes the AUXTRACE_ERROR records of all buffers in their final order. `counts` starts empty. */
bool trace_error_is_repeated(struct map *counts, const struct trace_setup *setup, const struct trace_context *context,
                             const struct record *record);
