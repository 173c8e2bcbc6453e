/* Threads that wait on one CPU, and take it for a moment at each sample that the kernel makes there. */
#pragma once

#include "base/vec.h"

typedef VEC(int) descriptor_list;

/* To change hands for more counters than this would cost more than the samples that they bring. */
#define FEW_COUNTERS 16

struct sentry_duty {
    int32_t cpu;
    const descriptor_list *counters; /* of that CPU; the list must outlive the sentries */

    /* Called after each sample, or once for several. It is not on the CPU where sear may not run there.
     * Returns whether the calls have been coming late. */
    bool (*attend)(void *context, bool is_on_its_cpu);
    void *context;
};

struct sentries;

/* They are called only between sentries_call(true) and sentries_call(false), and never if no thread can be made. */
struct sentries *sentries_start(const struct sentry_duty *duty);

/* Unlike a ring's wake-up mark, this can be changed at any time, and holds for inherited counters too. */
void sentries_call(struct sentries *sentries, bool at_each_sample);

/* While they are relieved, they are not called. It takes a system call for each counter. */
void sentries_relieve(struct sentries *sentries, bool is_relieved);

/* Accepts NULL. */
void sentries_stop(struct sentries *sentries);
