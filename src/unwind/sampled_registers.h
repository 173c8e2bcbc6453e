/* From the kernel's numbering of the registers in a sample to the unwinder's. */
#pragma once

#include "perfdata/sample.h"
#include "unwind/architecture.h"
#include "unwind/state.h"

/* The registers are zeroed already. Leaves is_interrupted false if the sample lacks the program counter. */
void load_registers(const struct architecture *architecture, const struct sample_registers *sampled,
                    struct registers *out);
