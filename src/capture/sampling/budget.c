#include "capture/sampling/budget.h"

enum {
    WANTED_HOLD_MS = 60,
    SAFE_HOLD_MS = 30,
    MODEST_HOLD_MS = 20,
    LEAST_HOLD_MS = 14,
    STACK_COPY_DEEP = 48 * 1024, /* 32 KiB is too little for one of the C++ compiler's stacks in 170 */
    STACK_COPY_MEAGRE = 8 * 1024,
    SAMPLE_SIZE_WITHOUT_COPY = 512, /* with registers and a call chain of usual depth */
    STACK_COPY_STEP = 1024,
    MOST_COPIED_PER_SECOND = 600 << 20,
    LEAST_FREQUENCY = 1000,
    LEAST_RING_SIZE = 512 << 10,
    LARGEST_RING_SIZE = 64 << 20,
    ALL_RINGS_LIMIT = 256 << 20,
};

static uint64_t samples_within(const struct flow *flow, uint64_t milliseconds)
{
    return (flow->frequency * flow->followers + flow->other_rate) * milliseconds / 1000 + 2;
}

static uint64_t roomy_size(const struct flow *flow)
{
    return samples_within(flow, WANTED_HOLD_MS) * (flow->stack_size + SAMPLE_SIZE_WITHOUT_COPY);
}

bool budget_is_roomy(const struct flow *flow, uint64_t ring_size)
{
    return ring_size >= roomy_size(flow);
}

uint32_t budget_affordable_copy(const struct flow *flow)
{
    uint64_t affordable = MOST_COPIED_PER_SECOND / samples_within(flow, 1000) / STACK_COPY_STEP * STACK_COPY_STEP;
    return flow->stack_size_is_chosen ? flow->stack_size
                                      : (uint32_t)min_u64(flow->stack_size, max_u64(affordable, STACK_COPY_ENOUGH));
}

/* Waking costs CPU time, so it is done early only where room is short. */
unsigned budget_wake_up_fraction(const struct flow *flow, uint64_t ring_size)
{
    return budget_is_roomy(flow, ring_size) ? 3 : 8;
}

uint64_t budget_ring_size(const struct flow *flow, size_t cpu_count)
{
    uint64_t size = LEAST_RING_SIZE;
    while (size < roomy_size(flow) && size < LARGEST_RING_SIZE && size * 2 * cpu_count <= ALL_RINGS_LIMIT)
        size *= 2;
    return size;
}

/* The kernel takes room for the whole copy, however little of it the stack fills. */
static uint64_t copy_that_fits(const struct flow *flow, uint64_t ring_size, uint64_t hold_ms)
{
    uint64_t room = ring_size / samples_within(flow, hold_ms);
    if (room < SAMPLE_SIZE_WITHOUT_COPY + STACK_COPY_STEP)
        return STACK_COPY_STEP;
    return (room - SAMPLE_SIZE_WITHOUT_COPY) / STACK_COPY_STEP * STACK_COPY_STEP;
}

/* The smaller the copy, the more stacks a little more of it saves, and the thinner a margin that is worth. */
static uint64_t largest_copy(const struct flow *flow, uint64_t ring_size)
{
    uint64_t meagre = min_u64(copy_that_fits(flow, ring_size, LEAST_HOLD_MS), STACK_COPY_MEAGRE);
    uint64_t deep = min_u64(copy_that_fits(flow, ring_size, MODEST_HOLD_MS), STACK_COPY_DEEP);
    return max_u64(copy_that_fits(flow, ring_size, SAFE_HOLD_MS), max_u64(meagre, deep));
}

struct flow budget_fit(const struct flow *wanted, uint64_t ring_size)
{
    struct flow flow = *wanted;
    uint64_t defended = flow.stack_size_is_chosen ? flow.stack_size : min_u64(flow.stack_size, STACK_COPY_ENOUGH);
    while (flow.followers && !flow.frequency_is_chosen && flow.frequency / 2 >= LEAST_FREQUENCY &&
           largest_copy(&flow, ring_size) < defended)
        flow.frequency /= 2;
    flow.stack_size = (uint32_t)min_u64(flow.stack_size, largest_copy(&flow, ring_size));
    return flow;
}
