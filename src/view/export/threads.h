/* The samples of a stack set, thread by thread, for the formats that have a timeline. */
#pragma once

#include "view/export/stacks.h"

struct thread_run {
    const struct stack_thread *thread;
    VEC(struct stack_moment) moments; /* in time order, counted from the set's first */
    uint64_t weight;
};

struct thread_runs {
    VEC(struct thread_run) runs; /* the heaviest first */
};

/* In a set with no moments, each stack stands for one, and they follow one another for as long as they weigh, or else
 * for a millisecond each. */
struct thread_runs thread_runs_of(const struct stack_set *set);

/* Fit for CLEANUP(thread_runs_free). */
void thread_runs_free(struct thread_runs *threads);

static inline const char *stack_thread_title(const struct stack_thread *thread)
{
    return thread->name ? thread->name : "all";
}

/* As a JSON number. */
void stack_write_weight(const struct stack_measure *measure, uint64_t weight, struct output *out);
