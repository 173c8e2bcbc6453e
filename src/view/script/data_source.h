/* Where the processor says that a load or store was served: the bits of PERF_SAMPLE_DATA_SRC, in perf's words. */
#pragma once

#include "base/output.h"

/* "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A" */
void data_source_write(struct output *out, uint64_t bits);
