/* Asks the scheduler to run the calling thread soon after it wakes, as far as this user may. */
#pragma once

#include "base/macros.h"

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

/* Returns what to give to urgency_end. Threads and processes that the thread makes meanwhile are urgent too. */
struct scheduling urgency_begin(void);

/* For a thread that runs for microseconds at a time, and should preempt even those. */
struct scheduling urgency_begin_utmost(void);

/* Such a thread cannot preempt one that the scheduler owes more time than it. This waits behind all the others that
 * want the CPU, and the scheduler then owes it that time, however long it sleeps. */
void urgency_earn(void);

void urgency_end(const struct scheduling *earlier);

/* Confines the calling thread to that CPU, if it may run there. */
bool move_to_cpu(int32_t cpu);
