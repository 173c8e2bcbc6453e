/* Arm's Statistical Profiling Extension: the processor follows one operation in so many, and writes a record of it. */
#pragma once

#include "trace/decoder.h"

extern const struct trace_kind arm_spe_kind;
