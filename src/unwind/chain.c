#include "unwind/chain.h"

#include <linux/perf_event.h>

#include "unwind/step.h"

/* The user part, without the sampled instruction that leads it. */
static struct chain user_callers(const struct sample_fields *sample)
{
    size_t start = 0;
    while (start < sample->callchain_size && sample->callchain[start] != (uint64_t)PERF_CONTEXT_USER)
        start++;
    start += 2;
    if (start >= sample->callchain_size)
        return (struct chain){0};
    return (struct chain){sample->callchain + start, sample->callchain_size - start};
}

struct chain chain_from_record(const struct architecture *architecture, const struct sample_fields *sample,
                               const struct stack_copy *stack, uint64_t sampled_frame_pointer, uint64_t record_address)
{
    struct chain chain = user_callers(sample);
    struct frame_record record;
    uint64_t address = sampled_frame_pointer;
    while (chain.count && stack_read_record(stack, address, &record)) {
        if ((record.return_address ^ chain.return_addresses[0]) & architecture->address_mask)
            return (struct chain){0};
        chain.return_addresses++;
        chain.count--;
        address = record.frame_pointer;
    }
    return address == record_address ? chain : (struct chain){0};
}
