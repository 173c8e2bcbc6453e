#include "capture/live_stack.h"

#include "perfdata/marks.h"
#include "timeline/thread_unwind.h"

/* PERF_CONTEXT_USER, and a mark with its context. */
#define FRAMING_ENTRIES 3

void live_stack_unwind(struct live_stack *stack, struct unwinder *unwinder, const struct sample_fields *sample,
                       const struct thread_state *thread, size_t capacity)
{
    size_t room = max_u64(min_u64(capacity, CHAIN_LIMIT), FRAMING_ENTRIES + 1) - FRAMING_ENTRIES;
    size_t size = 0;
    for (; size < sample->callchain_size && size + 1 < room && sample->callchain[size] != PERF_CONTEXT_USER; size++)
        stack->chain[size] = sample->callchain[size];

    struct unwind_result result =
        thread_unwind(unwinder, ARCH_HOST, sample, thread, stack->chain + size + 1, room - size);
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
