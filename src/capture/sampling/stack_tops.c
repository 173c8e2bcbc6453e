#include "capture/sampling/stack_tops.h"

#include "base/hash.h"
#include "unwind/unwind.h"

enum {
    ADDRESS_BITS = 48,
    STEADY_SIGHTINGS = 8, /* a thread that switches between stacks has none that lasts */
    MARGIN = 512,         /* for the root frame itself */
    WITNESS_SIZE = 32
};

static uint64_t tag_of(int32_t tid)
{
    return (uint64_t)((uint32_t)tid / STACK_TOP_SLOTS) << ADDRESS_BITS;
}

/* An exec moves a main thread's stack. The root frame of a program holds the count and the first address of its
 * arguments, and so tells that it is still in place. Those of other threads hold nothing that lasts. */
static uint64_t witness_at(const struct sample_fields *sample, uint64_t depth)
{
    bool is_copied = depth < sample->user_stack_size && sample->user_stack_size - depth >= WITNESS_SIZE;
    return sample->tid == sample->pid && is_copied ? hash_bytes(sample->user_stack + depth, WITNESS_SIZE) : 0;
}

void stack_tops_learn(struct stack_tops *tops, const struct sample_fields *sample, uint64_t root)
{
    struct stack_top *slot = &tops->slots[(uint32_t)sample->tid % STACK_TOP_SLOTS];
    uint64_t found = root && !(root >> ADDRESS_BITS) ? tag_of(sample->tid) | root : 0;
    slot->sightings = found == slot->candidate ? slot->sightings + 1 : 0;
    slot->candidate = found;
    if (found && slot->sightings == STEADY_SIGHTINGS)
        __atomic_store_n(&slot->witness, witness_at(sample, root - unwind_stack_pointer(ARCH_HOST, sample)),
                         __ATOMIC_RELAXED);
    if (slot->sightings == 0 || slot->sightings == STEADY_SIGHTINGS)
        __atomic_store_n(&slot->known, slot->sightings ? found : 0, __ATOMIC_RELAXED);
}

uint32_t stack_tops_useful_size(const struct stack_tops *tops, const struct sample_fields *sample)
{
    if (!tops)
        return sample->user_stack_size;
    const struct stack_top *slot = &tops->slots[(uint32_t)sample->tid % STACK_TOP_SLOTS];
    uint64_t known = __atomic_load_n(&slot->known, __ATOMIC_RELAXED);
    uint64_t depth = (known ^ tag_of(sample->tid)) - unwind_stack_pointer(ARCH_HOST, sample);
    bool ends_there = known && depth < sample->user_stack_size && sample->user_stack_size - depth > MARGIN &&
                      witness_at(sample, depth) == __atomic_load_n(&slot->witness, __ATOMIC_RELAXED);
    return ends_there ? (uint32_t)depth + MARGIN : sample->user_stack_size;
}
