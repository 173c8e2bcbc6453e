/* Where the processor says that a load or store was served: the bits of PERF_SAMPLE_DATA_SRC, in perf's words.
 * Each function takes the whole word. */
#pragma once

#include "base/output.h"

/* "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A" */
void data_source_write(struct output *out, uint64_t bits);

/* Its parts after the first, without their labels. The text of the last one starts with a blank. */
void data_source_write_level(struct output *out, uint64_t bits);
void data_source_write_snoop(struct output *out, uint64_t bits);
void data_source_write_tlb(struct output *out, uint64_t bits);
void data_source_write_lock(struct output *out, uint64_t bits);
void data_source_write_block(struct output *out, uint64_t bits);
