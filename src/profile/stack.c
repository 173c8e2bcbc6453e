/* Builds a sample's stack from whatever it holds: a call chain, a deferred one, branch records, or a stack copy. */
#include "perfdata/format.h"
#include "perfdata/marks.h"
#include "profile/resolver.h"
#include "timeline/thread_unwind.h"

enum {
    BRANCH_FROM = 0,
    BRANCH_TO = 1,
    HEAD_SIZE = 6 * CACHE_LINE /* of a sample with a stack copy, from the last word of the one before */
};

struct builder {
    struct resolver *resolver;
    uint32_t depth, limit;
    uint32_t user_from; /* where the last run of user frames begins */
    bool has_user_part;
    bool is_garbled; /* the kernel's walk picked up a number that looks like a context marker, and is none */
};

static inline void push(struct builder *builder, const struct realm *realm, uint64_t address, bool is_return)
{
    struct resolver *resolver = builder->resolver;
    uint32_t id = resolver_frame_id(resolver, realm, address, is_return);
    resolver->ids[builder->depth] = id;
    resolver->stack[builder->depth] = frame_table_frame(resolver->frames, id);
    resolver->addresses[builder->depth++] = address;
}

static uint8_t cpumode_of_context(uint64_t marker)
{
    switch (marker) {
    case PERF_CONTEXT_USER:
    case CONTEXT_USER_DEFERRED:
        return PERF_RECORD_MISC_USER;
    case PERF_CONTEXT_KERNEL:
        return PERF_RECORD_MISC_KERNEL;
    case PERF_CONTEXT_HV:
        return PERF_RECORD_MISC_HYPERVISOR;
    case PERF_CONTEXT_GUEST_KERNEL:
        return PERF_RECORD_MISC_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST_USER:
        return PERF_RECORD_MISC_GUEST_USER;
    default:
        return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    }
}

/* In each context the first address is where that code was running, and the others are return addresses. */
static void add_chain(struct builder *shared, const packed_u64 *chain, size_t size, bool is_unwound)
{
    struct builder builder = *shared;
    struct realm realm = builder.resolver->thread->user;
    bool is_return = false, holds_returns = !is_unwound;
    for (size_t i = 0; i < size && builder.depth < builder.limit; i++) {
        uint64_t address = chain[i];
        if (LIKELY(address < (uint64_t)PERF_CONTEXT_MAX)) {
            push(&builder, &realm, address, is_return);
            is_return = holds_returns;
            continue;
        }
        uint8_t cpumode = cpumode_of_context(address);
        if (UNLIKELY(cpumode == PERF_RECORD_MISC_CPUMODE_UNKNOWN && address != (uint64_t)PERF_CONTEXT_GUEST)) {
            builder.is_garbled = true;
            break;
        }
        realm = resolver_realm(builder.resolver, cpumode);
        is_return = false;
        holds_returns = !is_unwound || cpumode != PERF_RECORD_MISC_USER;
        if (cpumode == PERF_RECORD_MISC_USER && !builder.has_user_part) {
            builder.user_from = builder.depth;
            builder.has_user_part = true;
        }
    }
    if (!builder.has_user_part)
        builder.user_from = builder.depth;
    *shared = builder;
}

static void add_call_chain(struct builder *builder, bool is_unwound)
{
    const struct sample_fields *fields = &builder->resolver->sample.fields;
    size_t size = fields->callchain_size;
    if (LIKELY(size < 2 || fields->callchain[size - 2] != CONTEXT_USER_DEFERRED)) {
        add_chain(builder, fields->callchain, size, is_unwound);
        return;
    }
    add_chain(builder, fields->callchain, size - 1, false);
    const struct deferred_callchain *deferred =
        index_deferred_callchain(builder->resolver->index, fields->tid, fields->callchain[size - 1]);
    if (deferred)
        add_chain(builder, deferred->addresses, deferred->size, false);
}

/* The processor keeps the open calls of user code: each has the call as its source. */
static void add_branch_call_stack(struct builder *builder)
{
    const struct sample *sample = &builder->resolver->sample;
    const packed_u64 *branches = sample->fields.branches;
    builder->depth = builder->user_from;
    if (builder->depth < builder->limit)
        push(builder, &builder->resolver->thread->user, branches[BRANCH_TO], false);
    for (size_t i = 0; i < sample->fields.branch_count && builder->depth < builder->limit; i++)
        push(builder, &builder->resolver->thread->user, branches[i * BRANCH_WORDS + BRANCH_FROM], false);
}

static struct unwinder *unwinder_of(struct resolver *resolver)
{
    if (!resolver->unwinder)
        resolver->unwinder = unwinder_new();
    return resolver->unwinder;
}

/* Only a hint hangs on it, so one sample will do. */
static void note_copy_layout(struct resolver *resolver)
{
    const struct sample *sample = &resolver->sample;
    const struct sample_registers *registers = &sample->fields.user_registers;
    uint64_t places = unwind_place_mask(resolver->index->recording->arch), stack_pointer = places & -places;
    if (!sample->fields.user_stack || !(registers->mask & stack_pointer))
        return;
    const uint8_t *end = sample->record.bytes + sample->record.size;
    const packed_u64 *value = registers->values + __builtin_popcountll(registers->mask & (stack_pointer - 1));
    resolver->copy_layout =
        (struct copy_layout){(uint32_t)(end - sample->fields.user_stack), (uint32_t)(end - (const uint8_t *)value)};
}

void resolver_expect_copy(const struct resolver *resolver, const struct record *record)
{
    const struct copy_layout *layout = &resolver->copy_layout;
    const uint8_t *end = record->bytes + record->size;
    for (size_t offset = 0; offset < HEAD_SIZE; offset += CACHE_LINE)
        prefetch(end - 2 * sizeof(uint64_t) + offset);
    unwinder_expect(resolver->unwinder, end - layout->copy, layout->copy,
                    *(const packed_u64 *)(end - layout->stack_pointer));
}

/* False if the call chain's own user part is better than what the stack copy gives, and so stays. */
static bool add_unwound(struct builder *builder, bool marks_every_stack)
{
    struct resolver *resolver = builder->resolver;
    const struct sample *sample = &resolver->sample;
    uint64_t addresses[MAX_STACK_DEPTH];
    size_t room = MAX_STACK_DEPTH - 1 - min_u64(builder->user_from, MAX_STACK_DEPTH - 2);
    struct unwind_result result = thread_unwind(unwinder_of(resolver), resolver->index->recording->arch,
                                                &sample->fields, &sample->thread, addresses, room);
    if (UNLIKELY(!resolver->copy_layout.copy))
        note_copy_layout(resolver);
    bool could_not_start = result.truncation == TRUNCATION_NO_BINARY || result.truncation == TRUNCATION_UNSUPPORTED;
    if (could_not_start && result.depth < builder->depth - builder->user_from)
        return false;
    if (could_not_start && result.depth <= 1 && !marks_every_stack) {
        resolver->stacks_not_begun++;
        return false;
    }
    builder->depth = builder->user_from;
    for (size_t i = 0; i < result.depth && builder->depth < builder->limit; i++)
        push(builder, &resolver->thread->user, addresses[i], false);
    if (result.truncation && builder->depth < builder->limit)
        push(builder, &resolver->thread->kernel, MARK_TRUNCATED + result.truncation, false);
    return true;
}

/* Ends the kernel's frame-pointer chain at the last frame that the unwind tables bear out. */
static void check_user_chain(struct builder *builder)
{
    struct resolver *resolver = builder->resolver;
    struct unwind_result result =
        thread_check_chain(unwinder_of(resolver), resolver->index->recording->arch, &resolver->sample.thread,
                           resolver->addresses + builder->user_from, builder->depth - builder->user_from);
    builder->depth = builder->user_from + (uint32_t)result.depth;
    if (result.truncation && builder->depth < builder->limit) {
        push(builder, &resolver->thread->kernel, MARK_TRUNCATED + result.truncation, false);
        builder->is_garbled = false;
    }
}

/* The calls that a hardware trace showed need no frame pointers, but may not reach back to the thread's start. */
static void check_traced_chain(struct builder *builder)
{
    struct resolver *resolver = builder->resolver;
    if (builder->depth == builder->user_from || builder->depth == builder->limit)
        return;
    struct unwind_result outermost =
        thread_check_chain(unwinder_of(resolver), resolver->index->recording->arch, &resolver->sample.thread,
                           resolver->addresses + builder->depth - 1, 1);
    if (outermost.truncation)
        push(builder, &resolver->thread->kernel, MARK_TRUNCATED + TRUNCATION_DEPTH, false);
}

/* perf drops such a chain whole. */
static void end_garbled_chain(struct builder *builder, bool marks_every_stack)
{
    if (!marks_every_stack)
        builder->depth = builder->user_from = 0;
    else if (builder->depth < builder->limit)
        push(builder, &builder->resolver->thread->kernel, MARK_TRUNCATED + TRUNCATION_BAD_FRAME, false);
}

void resolver_find_recorded_chain(struct resolver *resolver)
{
    struct builder builder = {resolver, 0, MAX_STACK_DEPTH};
    add_call_chain(&builder, resolver->is_unwound);
    resolver->sample.depth = resolver->sample.unwound_from = builder.depth;
}

static inline void find_stack(struct resolver *resolver, const struct selection *selection, uint32_t limit)
{
    struct sample *sample = &resolver->sample;
    const struct sample_fields *fields = &sample->fields;
    struct builder builder = {resolver, 0, limit};
    bool is_unwound = resolver->is_unwound;
    add_call_chain(&builder, is_unwound);
    if (fields->branch_count && sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
        if (builder.has_user_part)
            add_branch_call_stack(&builder);
    } else if (fields->user_registers.abi && sample->event->attr.sample_type & PERF_SAMPLE_STACK_USER) {
        /* A recorder that has unwound the stack itself leaves an empty copy beside its call chain. */
        if (fields->user_stack_size || builder.depth == builder.user_from)
            is_unwound = add_unwound(&builder, selection->marks_every_stack);
    } else if (selection->marks_every_stack && !is_unwound && builder.has_user_part && !resolver->has_python) {
        (sample->event->attr.exclude_callchain_user ? check_traced_chain : check_user_chain)(&builder);
    }
    if (UNLIKELY(builder.is_garbled && !is_unwound))
        end_garbled_chain(&builder, selection->marks_every_stack);
    sample->depth = builder.depth;
    sample->unwound_from = is_unwound ? builder.user_from : builder.depth;
}

void resolver_find_stack(struct resolver *resolver, const struct selection *selection)
{
    uint32_t limit =
        selection->max_depth && selection->max_depth < MAX_STACK_DEPTH ? selection->max_depth : MAX_STACK_DEPTH;
    find_stack(resolver, selection, resolver->has_python ? MAX_STACK_DEPTH : limit);
    if (LIKELY(!resolver->has_python))
        return;
    resolver_show_python(resolver);
    struct sample *sample = &resolver->sample;
    sample->depth = (uint32_t)min_u64(sample->depth, limit);
    sample->unwound_from = (uint32_t)min_u64(sample->unwound_from, limit);
}
