/* The kernel's frame-pointer chain, which may reach further than the copy of the stack. */
#pragma once

#include "perfdata/sample.h"
#include "unwind/architecture.h"

struct chain {
    const packed_u64 *return_addresses;
    size_t count;
};

/* The return addresses that the kernel read from the frame record at that address onwards. Empty unless its walk,
 * repeated over the copy from the sampled frame pointer, agrees with the copy and leaves it for that very record. */
struct chain chain_from_record(const struct architecture *architecture, const struct sample_fields *sample,
                               const struct stack_copy *stack, uint64_t sampled_frame_pointer, uint64_t record_address);
