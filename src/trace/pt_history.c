#include "trace/pt_history.h"

#define MOST_THREADS 1024
#define WORDS_PER_BRANCH 3
#define BRANCH_IN_TRANSACTION (1 << 2)
#define BRANCH_ABORTS (1 << 3)

struct pt_thread_history {
    int32_t tid;
    uint32_t moves;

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
        thread->branch_count = 0;
    thread->moves = running->moves;
    history->current = thread;
}

void pt_history_add(struct pt_history *history, const struct trace_sample *branch)
{
    struct pt_thread_history *thread = history->current;
    size_t wanted = wanted_branches(history);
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

void pt_history_attach(struct pt_history *history, struct trace_sample *sample)
{
    sample->branches = history->current->branches + history->current->latest * WORDS_PER_BRANCH;
    sample->branch_count = (uint32_t)history->current->branch_count;
}

void pt_history_clear(struct pt_history *history)
{
    map_foreach (entry, &history->threads)
        free(entry->value.pointer);
    map_free(&history->threads);
    history->current = NULL;
}
