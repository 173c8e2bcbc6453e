#include "trace/pt_history.h"

#define DEEPEST_STACK 4096
#define MOST_THREADS 1024
#define WORDS_PER_BRANCH 3
#define BRANCH_IN_TRANSACTION (1 << 2)
#define BRANCH_ABORTS (1 << 3)

struct open_call {
    uint64_t return_address;
    bool ends_trace;
};

struct pt_thread_history {
    int32_t tid;
    uint32_t moves;
    VEC(struct open_call) calls;

    /* Filled from the end, with room for twice as many as are wanted. */
    size_t latest, branch_count;
    uint64_t branches[];
};

static size_t wanted_branches(const struct pt_history *history)
{
    return history->buffer->setup->options->branch_stack_size;
}

void pt_history_select(struct pt_history *history, const struct trace_thread *running)
{
    int32_t tid = running->tid;
    struct pt_thread_history *thread = history->current;
    if (!thread || thread->tid != tid)
        thread = map_get(&history->threads, (uint32_t)tid).pointer;
    if (!thread) {
        if (history->threads.count >= MOST_THREADS)
            pt_history_clear(history);
        size_t room = 2 * wanted_branches(history);
        thread = xmalloc(sizeof *thread + room * WORDS_PER_BRANCH * sizeof(uint64_t));
        *thread = (struct pt_thread_history){.tid = tid, .latest = room};
        map_set_pointer(&history->threads, (uint32_t)tid, thread);
    }
    if (thread->moves != running->moves)
        thread->calls.count = thread->branch_count = 0;
    thread->moves = running->moves;
    history->current = thread;
}

static void open_call(struct pt_thread_history *thread, uint64_t return_address, bool ends_trace)
{
    if (thread->calls.count == DEEPEST_STACK) {
        thread->calls.count /= 2;
        memcpy(thread->calls.items, thread->calls.items + DEEPEST_STACK / 2,
               DEEPEST_STACK / 2 * sizeof(struct open_call));
    }
    vec_push(&thread->calls, (struct open_call){return_address, ends_trace});
}

/* Those above it go too, as after longjmp. */
static void close_call(struct pt_thread_history *thread, uint64_t return_address)
{
    for (size_t depth = thread->calls.count; depth--;) {
        if (thread->calls.items[depth].return_address == return_address) {
            thread->calls.count = depth;
            return;
        }
    }
}

static void follow_calls(struct pt_thread_history *thread, const struct trace_sample *branch)
{
    uint32_t flags = branch->detail.flags;
    uint64_t behind = branch->ip + branch->detail.instruction_size;
    if (flags & TRACE_FLAG_CALL) {
        if (branch->addr && branch->addr != behind)
            open_call(thread, behind, flags & TRACE_FLAG_END);
    } else if (flags & TRACE_FLAG_BEGIN) {
        close_call(thread, branch->addr);
        while (thread->calls.count && vec_last(&thread->calls)->ends_trace)
            thread->calls.count--;
    } else if (flags & TRACE_FLAG_RETURN) {
        close_call(thread, branch->addr);
    }
}

static void add_branch(struct pt_thread_history *thread, size_t wanted, const struct trace_sample *branch)
{
    if (!thread->latest) {
        memcpy(thread->branches + wanted * WORDS_PER_BRANCH, thread->branches,
               wanted * WORDS_PER_BRANCH * sizeof(uint64_t));
        thread->latest = wanted;
    }
    uint64_t *words = thread->branches + --thread->latest * WORDS_PER_BRANCH;
    words[0] = branch->ip;
    words[1] = branch->addr;
    words[2] = (branch->detail.flags & TRACE_FLAG_IN_TX ? BRANCH_IN_TRANSACTION : 0) |
               (branch->detail.flags & TRACE_FLAG_TX_ABORT ? BRANCH_ABORTS : 0);
    thread->branch_count = min_u64(thread->branch_count + 1, wanted);
}

void pt_history_add(struct pt_history *history, const struct trace_sample *branch)
{
    follow_calls(history->current, branch);
    if (wanted_branches(history))
        add_branch(history->current, wanted_branches(history), branch);
}

/* The context markers count towards the size, but the first is free. */
static void make_chain(struct pt_history *history, uint64_t ip, size_t size)
{
    const struct pt_thread_history *thread = history->current;
    uint64_t last_context = 0;
    history->chain.count = 0;
    for (size_t depth = 0; depth <= thread->calls.count; depth++) {
        uint64_t address = depth ? thread->calls.items[thread->calls.count - depth].return_address : ip;
        uint64_t context = address < PT_KERNEL_START ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
        if (history->chain.count + (context != last_context) > size)
            break;
        if (context != last_context)
            vec_push(&history->chain, context);
        vec_push(&history->chain, address);
        last_context = context;
    }
}

void pt_history_attach(struct pt_history *history, struct trace_sample *sample)
{
    make_chain(history, sample->ip, history->buffer->setup->options->callchain_size);
    sample->callchain = history->chain.items;
    sample->callchain_size = (uint32_t)history->chain.count;
    sample->branches = history->current->branches + history->current->latest * WORDS_PER_BRANCH;
    sample->branch_count = (uint32_t)history->current->branch_count;
}

void pt_history_clear(struct pt_history *history)
{
    map_foreach (entry, &history->threads) {
        struct pt_thread_history *thread = entry->value.pointer;
        vec_free(&thread->calls);
        free(thread);
    }
    map_free(&history->threads);
    vec_free(&history->chain);
    history->current = NULL;
}
