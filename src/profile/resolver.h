/* The second stage: one worker's means of turning a SAMPLE record into a struct sample. It takes no lock unless it
 * meets an address for the first time. */
#pragma once

#include "profile/frame_table.h"
#include "profile/index.h"
#include "profile/sum_table.h"
#include "unwind/unwind.h"

enum {
    CACHED_THREADS = 256
};

/* A range of addresses whose frames are known by their offsets in one module. Thousands of processes that run one
 * program differ in where their libraries lie, but can share these. */
struct main_code {
    uint64_t start, size, file_offset;
    uint32_t number; /* as those of a realm */
};

/* Where addresses are looked up: a space and a cpumode. */
struct realm {
    const struct space *space;
    uint32_t number;      /* even, never 0, and another for each realm that the resolver has met */
    uint32_t code_number; /* the same, but shared by all realms with these executable mappings */
    uint8_t cpumode;
    struct main_code main; /* may be empty */
};

struct cached_thread {
    int32_t pid, tid;
    struct thread_state state;
    struct realm user, kernel;
    uint32_t kind; /* shared by the threads that have these names and spaces */
};

/* With an id of 0, it also serves to ask for one. */
struct known_frame {
    uint64_t address;
    uint32_t role; /* a number of the realm, plus one for a return address; 0 in an empty slot */
    uint32_t id;
};

/* A frame in JIT code, which holds only for one process and for a time. */
struct timed_frame {
    struct known_frame known;
    int32_t pid;
    uint64_t since, until;
};

/* Where samples have their stack copy and their stack pointer, back from their end; 0 until one has been met. */
struct copy_layout {
    uint32_t copy, stack_pointer;
};

struct visitor {
    const struct selection *selection;
    void (*visit)(void *context, unsigned worker, const struct sample *sample);
    void *context;
    bool takes_repeats; /* see profile/repeats.h */
};

struct resolver {
    struct profile *profile;
    const struct index *index;
    unsigned worker;
    VEC(struct event_totals) totals; /* by event */
    uint64_t guest_samples, stacks_not_begun;

    /* The failure that lies first in the file, so that the message does not depend on the number of workers. */
    struct error *error;
    uint64_t error_position;

    struct sample sample;
    struct moment moment;
    bool is_unwound; /* sear unwound the call chains while recording */
    bool has_python, has_jit_dumps;
    VEC(uint8_t) roles; /* by frame: what each is to the Python interpreter */
    struct unwinder *unwinder;
    struct copy_layout copy_layout;
    struct cached_thread threads[CACHED_THREADS];
    const struct cached_thread *thread; /* the sample's */
    uint32_t epoch;                     /* of the timeline, in which the realms and the known frames hold */
    struct map realm_numbers;
    struct intern_table kind_numbers;
    VEC(struct cached_thread) thread_kinds; /* the first thread of each */
    struct sum_table repeats;
    struct known_frame *known_frames;
    size_t known_count;
    unsigned known_bits;              /* the table has two to this power slots */
    struct timed_frame *timed_frames; /* NULL until one is met; a newcomer replaces what was in its slot */
    const struct frame_table *frames;

    /* The sample's stack. */
    uint32_t ids[MAX_STACK_DEPTH];
    const struct frame *stack[MAX_STACK_DEPTH];
    uint64_t addresses[MAX_STACK_DEPTH];
};

struct resolver *resolver_new(struct profile *profile, unsigned worker);
void resolver_free(struct resolver *resolver);

/* Whether the new round changes how frames are found. */
bool resolver_is_outdated(const struct resolver *resolver);

/* Forgets what a round may have outdated. */
void resolver_begin_round(struct resolver *resolver);

/* The bytes are the record at that offset of the chunk, or what the digest has of it. */
void resolver_visit(struct resolver *resolver, const struct chunk *chunk, const uint8_t *bytes, size_t offset,
                    const struct visitor *visitor);

/* Visits the resolver's sample, which the caller has filled up to its fields. */
void resolver_visit_sum(struct resolver *resolver, const struct cached_thread *thread, const struct visitor *visitor);

/* Takes the error. */
void resolver_fail(struct resolver *resolver, struct error *error, uint64_t position);

/* Fills the stack of the resolver's sample: profile/stack.c. */
void resolver_find_stack(struct resolver *resolver, const struct selection *selection);

/* The same from the call chain alone, with all that it holds. */
void resolver_find_recorded_chain(struct resolver *resolver);

/* Applies the profile's python_view to the stack, and says whether the leaf went: profile/python_stack.c. */
bool resolver_show_python(struct resolver *resolver);

/* Moves a leaf that the view leaves out to its nearest caller. It overwrites the stack. */
void resolver_settle_python_leaf(struct resolver *resolver);

/* Frees what served only to resolve further samples quickly. */
void resolver_retire(struct resolver *resolver);

void resolver_expect_copy(const struct resolver *resolver, const struct record *record);
struct realm resolver_other_realm(struct resolver *resolver, uint8_t cpumode);
uint32_t resolver_learn_frame(struct resolver *resolver, const struct realm *realm, uint64_t address, bool is_return);
void resolver_learn_thread(struct resolver *resolver, struct cached_thread *slot, int32_t pid, int32_t tid);

/* Moves the resolver's moment to that instant. The thread holds until the next call. */
static inline const struct cached_thread *resolver_find_thread(struct resolver *resolver, struct instant instant,
                                                               int32_t pid, int32_t tid)
{
    struct moment *moment = &resolver->moment;
    if (UNLIKELY(instant_before(instant, moment->since) || !instant_before(instant, moment->until)))
        *moment = index_moment(resolver->index, instant);
    struct cached_thread *slot = &resolver->threads[(uint32_t)tid % CACHED_THREADS];
    if (UNLIKELY(slot->tid != tid || slot->pid != pid || moment->number < slot->state.since ||
                 moment->number >= slot->state.until))
        resolver_learn_thread(resolver, slot, pid, tid);
    return slot;
}

/* Where the sample's addresses of that mode lie. */
static inline struct realm resolver_realm(struct resolver *resolver, uint8_t cpumode)
{
    if (cpumode == PERF_RECORD_MISC_USER)
        return resolver->thread->user;
    return cpumode == PERF_RECORD_MISC_KERNEL ? resolver->thread->kernel : resolver_other_realm(resolver, cpumode);
}

/* What a frame in executable code is known by. */
static inline struct known_frame realm_key(const struct realm *realm, uint64_t address, bool is_return)
{
    const struct main_code *main = &realm->main;
    bool is_main = address - main->start < main->size;
    return (struct known_frame){address + ((main->file_offset - main->start) & -(uint64_t)is_main),
                                (is_main ? main->number : realm->code_number) + is_return};
}

static inline size_t known_frame_home(unsigned bits, struct known_frame key)
{
    return (key.address + ((uint64_t)key.role << 37)) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static inline void resolver_expect_frame(const struct resolver *resolver, struct known_frame key)
{
    prefetch(&resolver->known_frames[known_frame_home(resolver->known_bits, key)]);
}

/* NULL if the resolver has not met it, or if it changes with time. */
static inline const struct known_frame *resolver_known_frame(const struct resolver *resolver, struct known_frame key)
{
    size_t mask = ((size_t)1 << resolver->known_bits) - 1;
    for (size_t place = known_frame_home(resolver->known_bits, key);; place = (place + 1) & mask) {
        const struct known_frame *known = &resolver->known_frames[place];
        if (LIKELY(known->address == key.address && known->role == key.role))
            return known;
        if (!known->role)
            return NULL;
    }
}

static inline uint32_t resolver_frame_id(struct resolver *resolver, const struct realm *realm, uint64_t address,
                                         bool is_return)
{
    const struct known_frame *known = resolver_known_frame(resolver, realm_key(realm, address, is_return));
    return LIKELY(known) ? known->id : resolver_learn_frame(resolver, realm, address, is_return);
}

/* A hint that the record, some way ahead, will be visited: it starts fetching the slot of its leaf,
 * and of a stack copy what the unwinder is likely to read. */
static inline void resolver_expect(const struct resolver *resolver, const struct record *record)
{
    if (!resolver->thread || !resolver->sample.event)
        return;
    if (resolver->copy_layout.copy && record->size >= resolver->copy_layout.stack_pointer)
        resolver_expect_copy(resolver, record);
    uint64_t address = record_field(record, resolver->sample.event->layout.ip, 0);
    resolver_expect_frame(resolver, realm_key(&resolver->thread->user, address, false));
}
