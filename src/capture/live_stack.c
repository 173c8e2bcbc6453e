#include "capture/live_stack.h"

#include "perfdata/marks.h"
#include "timeline/timeline.h"

/* PERF_CONTEXT_USER, and a mark with its context. */
#define FRAMING_ENTRIES 3

void live_stack_unwind(struct live_stack *stack, struct unwinder *unwinder, const struct sample_fields *sample,
                       const struct space *space, size_t capacity)
{
    size_t room = max_u64(min_u64(capacity, CHAIN_LIMIT), FRAMING_ENTRIES + 1) - FRAMING_ENTRIES;
    size_t size = 0;
    for (; size < sample->callchain_size && size + 1 < room && sample->callchain[size] != PERF_CONTEXT_USER; size++)
        stack->chain[size] = sample->callchain[size];

    struct unwind_result result = {0};
    if (space) {
        struct unwind_input input = {ARCH_HOST, sample, space, space_find_code};
        result = unwind(unwinder, &input, stack->chain + size + 1, room - size);
    } else if (sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_NONE) {
        result.truncation = TRUNCATION_NO_BINARY;
        if (sample->cpumode == PERF_RECORD_MISC_USER)
            stack->chain[size + ++result.depth] = sample->ip;
    }
    if (result.depth) {
        stack->chain[size] = PERF_CONTEXT_USER;
        size += 1 + result.depth;
    }
    if (result.truncation != TRUNCATION_NONE) {
        stack->chain[size++] = PERF_CONTEXT_KERNEL;
        stack->chain[size++] = MARK_TRUNCATED + result.truncation;
    }
    stack->size = size;
    stack->truncation = result.truncation;
}
