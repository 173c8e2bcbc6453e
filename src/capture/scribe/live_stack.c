#include "capture/scribe/live_stack.h"

#include "perfdata/marks.h"
#include "timeline/thread_unwind.h"

/* PERF_CONTEXT_USER, and a mark with its context. */
#define FRAMING_ENTRIES 3

/* The kernel's chain while it stays in code, for a process whose code sear cannot read. */
static size_t copy_user_chain(const struct sample_fields *sample, const struct space *space, size_t context,
                              uint64_t *addresses, size_t capacity)
{
    size_t depth = 0;
    for (size_t i = context + 1; i < sample->callchain_size && depth < capacity; i++, depth++) {
        const struct mapping *mapping = space_find(space, sample->callchain[i]);
        if (!mapping || !mapping->is_executable)
            break;
        addresses[depth] = sample->callchain[i] - (depth > 0);
    }
    return depth;
}

void live_stack_unwind(struct live_stack *stack, struct unwinder *unwinder, const struct sample_fields *sample,
                       const struct thread_state *thread, size_t capacity)
{
    size_t room = max_u64(min_u64(capacity, CHAIN_LIMIT), FRAMING_ENTRIES + 1) - FRAMING_ENTRIES;
    size_t size = 0;
    for (; size < sample->callchain_size && size + 1 < room && sample->callchain[size] != PERF_CONTEXT_USER; size++)
        stack->chain[size] = sample->callchain[size];

    if (stack->most_frames) /* the kernel's part starts with its context */
        room = max_u64(size, min_u64(room, stack->most_frames + (size > 0)));
    uint64_t *addresses = stack->chain + size + 1;
    stack->places = (struct frame_places){stack->stack_pointers, 0};
    unwinder_keep_places(unwinder, &stack->places);
    struct unwind_result result = stack->keeps_to_chain
                                      ? thread_unwind_chain(unwinder, ARCH_HOST, sample, thread, addresses, room - size)
                                      : thread_unwind(unwinder, ARCH_HOST, sample, thread, addresses, room - size);
    if (stack->keeps_to_chain && result.truncation == TRUNCATION_UNSUPPORTED)
        result.depth = copy_user_chain(sample, thread->space, size, addresses, room - size);
    stack->kernel_size = size;
    stack->user_depth = result.depth;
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
