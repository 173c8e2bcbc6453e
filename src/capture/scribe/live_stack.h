/* Makes a sample's whole call chain, in the form of perfdata/marks.h, from its registers and its stack copy. */
#pragma once

#include "timeline/timeline.h"
#include "unwind/unwind.h"

/* More entries than any record can hold. */
#define CHAIN_LIMIT 8192

struct live_stack {
    bool keeps_to_chain;         /* set by the owner: see unwind_input */
    size_t most_frames;          /* set by the owner; 0 for no limit */
    uint64_t chain[CHAIN_LIMIT]; /* the kernel's part, the user's part and any mark, each after its context */
    size_t size;
    enum truncation truncation;
    size_t kernel_size, user_depth; /* the entries before PERF_CONTEXT_USER, and the frames after it */
    struct frame_places places;     /* of those frames */
    uint64_t stack_pointers[CHAIN_LIMIT];
};

/* The chain gets at most `capacity` entries. */
void live_stack_unwind(struct live_stack *stack, struct unwinder *unwinder, const struct sample_fields *sample,
                       const struct thread_state *thread, size_t capacity);
