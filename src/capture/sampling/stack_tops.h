/* Where the stacks of threads begin, as unwinding has found. The kernel copies on past that place for as long as memory
 * can be read, and moving that ballast would be the recorder's largest cost.
 *
 * One thread learns, and any may ask. A zeroed one knows nothing. */
#pragma once

#include "perfdata/sample.h"

#define STACK_TOP_SLOTS 1024

struct stack_tops {
    struct stack_top {
        uint64_t known;     /* atomic: an address, with the rest of the tid above it; 0 for none */
        uint64_t candidate; /* the same, as last found */
        uint64_t witness;   /* atomic: a hash of what lay there */
        unsigned sightings;
    } slots[STACK_TOP_SLOTS];
};

/* Takes the stack pointer of the root frame of a whole stack, or 0 after any other. */
void stack_tops_learn(struct stack_tops *tops, const struct sample_fields *sample, uint64_t root);

/* How many bytes of the sample's copy can matter. `tops` may be NULL. */
uint32_t stack_tops_useful_size(const struct stack_tops *tops, const struct sample_fields *sample);
