/* Finds stacks for one thread's waits that were too short to catch.
 *
 * A look catches a wait with a chance that grows with its length, so the waits are sorted into kinds of about equal
 * length, that followed about as much work and have one outline.
 * A caught wait stands for the missed ones of its kind, and for no other. */
#pragma once

#include "base/vec.h"

#define STACK_UNKNOWN 0

/* One wait, or several with one stack. */
struct wait {
    uint64_t ended_at;
    uint64_t blocked, runnable; /* nanoseconds before and after the wake-up */
    uint64_t work_before;       /* on a CPU, since the thread last blocked */
    uint32_t stack;             /* that was caught */
    uint32_t outline;           /* that the kernel sampled: it lacks only Python's frames */
};

typedef VEC(struct wait) wait_list;

struct wait_kind {
    uint64_t key;
    uint32_t last_stack;
    uint64_t caught_at, first_missed_at;
    struct wait missed;
};

/* A zeroed one is empty. Free it with vec_free. */
typedef VEC(struct wait_kind) wait_estimate;

/* Returns what can be booked now: nothing for a missed wait, and for a caught one also those that it stands for. */
struct wait wait_estimate_add(wait_estimate *estimate, struct wait wait);

/* Gives up the missed waits of one kind that no catch has followed in time, or with `is_last` at all. They get the
 * stack of a catch shortly before them, if there was one. False if there are none. */
bool wait_estimate_expire(wait_estimate *estimate, uint64_t now, bool is_last, struct wait *out);

/* Gives a stack, which may be STACK_UNKNOWN, its new number. */
struct renumbering {
    uint32_t (*apply)(void *context, uint32_t stack);
    void *context;
};

void wait_renumber(struct wait *wait, struct renumbering renumbering);
void wait_estimate_renumber(wait_estimate *estimate, struct renumbering renumbering);
