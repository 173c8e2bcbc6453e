#include "capture/sampling/stack_tops.h"

#include "unwind/unwind.h"

enum {
    ADDRESS_BITS = 48,
    STEADY_SIGHTINGS = 8, /* a thread that switches between stacks has none that lasts */
    MARGIN = 2048         /* for the root frame itself */
};

static uint64_t tag_of(int32_t tid)
{
    return (uint64_t)((uint32_t)tid / STACK_TOP_SLOTS) << ADDRESS_BITS;
}

/* A main thread's stack ends with its mapping, and an exec moves it. */
void stack_tops_learn(struct stack_tops *tops, const struct sample_fields *sample, uint64_t root)
{
    if (sample->tid == sample->pid)
        return;
    struct stack_top *slot = &tops->slots[(uint32_t)sample->tid % STACK_TOP_SLOTS];
    uint64_t found = root && !(root >> ADDRESS_BITS) ? tag_of(sample->tid) | root : 0;
    slot->sightings = found == slot->candidate ? slot->sightings + 1 : 0;
    slot->candidate = found;
    if (slot->sightings == 0 || slot->sightings == STEADY_SIGHTINGS)
        __atomic_store_n(&slot->known, slot->sightings ? found : 0, __ATOMIC_RELAXED);
}

uint32_t stack_tops_useful_size(const struct stack_tops *tops, const struct sample_fields *sample)
{
    if (!tops || sample->tid == sample->pid)
        return sample->user_stack_size;
    uint64_t known = __atomic_load_n(&tops->slots[(uint32_t)sample->tid % STACK_TOP_SLOTS].known, __ATOMIC_RELAXED);
    uint64_t depth = (known ^ tag_of(sample->tid)) - unwind_stack_pointer(ARCH_HOST, sample);
    return known && depth < sample->user_stack_size ? (uint32_t)min_u64(sample->user_stack_size, depth + MARGIN)
                                                    : sample->user_stack_size;
}
