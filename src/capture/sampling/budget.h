/* Fits the flow of samples to the rings, which must hold what arrives while the recorder waits for a CPU. */
#pragma once

#include "base/macros.h"

enum {
    DEFAULT_FREQUENCY = 4000,
    STACK_COPY_LIMIT = 65528, /* the kernel's */
    STACK_COPY_AMPLE = 60 * 1024,
    STACK_COPY_ENOUGH = 32 * 1024, /* for nearly every stack of real programs */
};

/* What one busy CPU produces. */
struct flow {
    uint64_t frequency;  /* of the events that follow -F */
    unsigned followers;  /* how many those are */
    uint64_t other_rate; /* samples a second from the other events, as far as that can be told */
    uint32_t stack_size; /* 0 for no copies */
    bool frequency_is_chosen, stack_size_is_chosen; /* by the user */
};

/* The size that each ring should have: a power of two. */
uint64_t budget_ring_size(const struct flow *flow, size_t cpu_count);

/* Whether such a ring holds 60 ms of the flow. */
bool budget_is_roomy(const struct flow *flow, uint64_t ring_size);

/* The part of a ring, as one in so many, that may fill before the recorder is woken. */
unsigned budget_wake_up_fraction(const struct flow *flow, uint64_t ring_size);

/* At a high rate an ample copy makes each interrupt so long that the kernel skips samples. One that the user did not
 * choose then shrinks, as far as one that is enough. */
uint32_t budget_affordable_copy(const struct flow *flow);

/* The flow, reduced until rings of that size can take it. First an ample copy shrinks to one that is enough, then
 * a frequency that the user did not choose is lowered, and then the copy shrinks further. */
struct flow budget_fit(const struct flow *wanted, uint64_t ring_size);
