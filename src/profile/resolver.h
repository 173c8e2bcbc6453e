/* The second stage: one worker's means of turning a SAMPLE record into a struct sample. It takes no lock unless it
 * meets an address for the first time. */
#pragma once

#include "profile/index.h"
#include "unwind/unwind.h"

enum {
    CACHED_THREADS = 256,
    CACHED_FRAMES = 8192
};

struct cached_thread {
    int32_t pid, tid;
    struct thread_state state;
};

struct cached_frame {
    uint64_t address;
    const struct space *space;
    const struct frame *frame;
    uint32_t id;
    uint32_t role; /* the cpumode and is_return, and a bit that is never 0 */
};

struct visitor {
    const struct selection *selection;
    void (*visit)(void *context, unsigned worker, const struct sample *sample);
    void *context;
};

struct resolver {
    struct profile *profile;
    const struct index *index;
    unsigned worker;
    VEC(struct event_totals) totals; /* by event */

    /* The failure that lies first in the file, so that the message does not depend on the number of workers. */
    struct error *error;
    uint64_t error_position;

    struct sample sample;
    struct moment moment;
    bool is_unwound; /* sear unwound the call chains while recording */
    struct unwinder *unwinder;
    struct cached_thread threads[CACHED_THREADS];
    struct cached_frame frames[CACHED_FRAMES];

    /* The sample's stack. */
    uint32_t ids[MAX_STACK_DEPTH];
    const struct frame *stack[MAX_STACK_DEPTH];
    uint64_t addresses[MAX_STACK_DEPTH];
};

struct resolver *resolver_new(struct profile *profile, unsigned worker);
void resolver_free(struct resolver *resolver);

/* Forgets what a round may have outdated. */
void resolver_begin_round(struct resolver *resolver);

/* The record lies at that offset of the chunk. */
void resolver_visit(struct resolver *resolver, const struct chunk *chunk, size_t offset, const struct visitor *visitor);

/* Takes the error. */
void resolver_fail(struct resolver *resolver, struct error *error, uint64_t position);

/* Fills the stack of the resolver's sample: profile/stack.c. */
void resolver_find_stack(struct resolver *resolver, uint32_t max_depth);

const struct cached_frame *resolver_add_frame(struct resolver *resolver, struct cached_frame *slot,
                                              struct cached_frame wanted);

/* The mappings in which the sample's addresses of that mode lie. */
static inline const struct space *resolver_space(const struct resolver *resolver, uint8_t cpumode)
{
    if (cpumode == PERF_RECORD_MISC_USER)
        return resolver->sample.thread.space;
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return resolver->sample.thread.kernel_space;
    if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
        return timeline_guest_kernel(resolver->index->timeline, resolver->moment.number);
    return NULL;
}

/* The result is valid until the next call. */
static inline const struct cached_frame *resolver_frame(struct resolver *resolver, const struct space *space,
                                                        uint64_t address, uint8_t cpumode, bool is_return)
{
    uint32_t role = (uint32_t)cpumode << 2 | (uint32_t)is_return << 1 | 1;
    uint64_t hash = (address + (uintptr_t)space * 31 + role) * 0x9e3779b97f4a7c15;
    struct cached_frame *slot = &resolver->frames[hash >> (64 - __builtin_ctz(CACHED_FRAMES))];
    if (LIKELY(slot->address == address && slot->space == space && slot->role == role))
        return slot;
    return resolver_add_frame(resolver, slot, (struct cached_frame){.address = address, .space = space, .role = role});
}
