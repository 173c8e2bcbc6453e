#include "runtime/python_threads.h"

#include <errno.h>

#include "base/arch.h"
#include "base/hash.h"

#define MAX_LINKS 16384

/* A thread that runs no Python is looked for at each of its samples. A search of many links is spread over several. */
#define LINKS_PER_SAMPLE 8

struct search {
    const struct python_layout *layout;
    const struct python_memory *memory;
    pid_t tid;
    bool asks_library; /* for the tid, rather than the interpreter */
    size_t links;
    struct python_states *found;
};

size_t python_state_size(const struct python_layout *layout)
{
    uint64_t links = max_u64(layout->thread.next, layout->thread.interpreter);
    uint64_t frames = max_u64(layout->thread.frame, layout->thread.cframe);
    return max_u64(max_u64(links, frames), max_u64(layout->thread.pthread, layout->thread.tid)) + 8;
}

/* A pthread_t points to the C library's description of the thread, which holds its tid. */
static bool pthread_has_tid(const struct search *search, uint64_t pthread)
{
    const struct arch_facts *host = arch_facts(ARCH_HOST);
    pid_t tids[2] = {0};
    const struct python_span spans[] = {{pthread + host->tid_in_musl, &tids[0], sizeof(pid_t)},
                                        {pthread + host->tid_in_glibc, &tids[1], sizeof(pid_t)}};
    search->memory->read(search->memory->context, spans, ARRAY_SIZE(spans));
    return tids[0] == search->tid || tids[1] == search->tid;
}

static bool search_interpreter(struct search *search, uint64_t interpreter)
{
    const struct python_layout *layout = search->layout;
    uint64_t address;
    if (!python_memory_read(search->memory, interpreter + layout->interpreter.threads, &address, sizeof address))
        return false;
    while (address) {
        uint8_t state[PYTHON_MAX_HEADER];
        if (++search->links > MAX_LINKS ||
            !python_memory_read(search->memory, address, state, python_state_size(layout)) ||
            python_word_at(state, layout->thread.interpreter) != interpreter)
            return false;
        uint64_t pthread = python_word_at(state, layout->thread.pthread);
        bool matches = search->asks_library ? pthread_has_tid(search, pthread)
                                            : python_word_at(state, layout->thread.tid) == (uint64_t)search->tid;
        if (matches) {
            /* States that are prepared for new threads bear their creator's ids, and come before its own. */
            struct python_states *found = search->found;
            found->count -= found->count == PYTHON_MAX_STATES;
            found->items[found->count++] = (struct python_state){address, interpreter, pthread};
        }
        address = python_word_at(state, layout->thread.next);
    }
    return true;
}

static bool search_all(struct search *search)
{
    for (uint64_t interpreter = search->found->newest_interpreter; interpreter;) {
        if (++search->links > MAX_LINKS || !search_interpreter(search, interpreter) ||
            !python_memory_read(search->memory, interpreter + search->layout->interpreter.next, &interpreter, 8))
            return false;
        search->found->has_several_interpreters |= interpreter != 0;
    }
    return true;
}

static uint64_t hash_heads(const struct python_layout *layout, const struct python_memory *memory, uint64_t interpreter)
{
    uint64_t hash = 0;
    for (size_t links = 0; interpreter && links < MAX_LINKS; links++) {
        uint64_t head = 0, next = 0, pthread = 0;
        const struct python_span spans[] = {{interpreter + layout->interpreter.threads, &head, sizeof head},
                                            {interpreter + layout->interpreter.next, &next, sizeof next}};
        memory->read(memory->context, spans, ARRAY_SIZE(spans));
        python_memory_read(memory, head + layout->thread.pthread, &pthread, sizeof pthread);
        hash = hash_pair(hash_pair(hash, interpreter), hash_pair(head, pthread));
        interpreter = next;
    }
    return hash;
}

/* Old versions keep no tid, and some later ones keep the parent's after a fork. */
static bool search_by_either_id(struct search *search)
{
    if (search->layout->thread.tid && !search_all(search))
        return false;
    search->asks_library = true;
    return search->found->count || search_all(search);
}

enum python_outcome python_states_update(struct python_states *states, const struct python_layout *layout,
                                         const struct python_memory *memory, uint64_t interpreters, pid_t tid)
{
    uint64_t newest;
    if (!python_memory_read(memory, interpreters, &newest, sizeof newest))
        return errno == ESRCH || errno == EPERM ? PYTHON_GONE : PYTHON_NO_THREAD;
    uint64_t heads = hash_heads(layout, memory, newest);
    if (states->credit && heads == states->heads) {
        states->credit--;
    } else {
        /* A thread that has only just started may be about to take the state that was prepared for it. */
        bool is_repeated = heads == states->heads;
        *states = (struct python_states){.newest_interpreter = newest, .heads = heads};
        struct search search = {.layout = layout, .memory = memory, .tid = tid, .found = states};
        if (!search_by_either_id(&search)) {
            *states = (struct python_states){0};
            return PYTHON_TORN;
        }
        states->credit = is_repeated ? search.links / LINKS_PER_SAMPLE : 0;
    }
    return states->count ? PYTHON_READ : PYTHON_NO_THREAD;
}
