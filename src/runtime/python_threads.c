#include "runtime/python_threads.h"

#include <errno.h>

#include "base/arch.h"

#define MAX_LINKS 16384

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

enum python_outcome python_outcome_of_failure(int number)
{
    return number == ESRCH || number == EPERM ? PYTHON_GONE : PYTHON_TORN;
}

/* A pthread_t points to the C library's description of the thread, which holds its tid. */
static bool pthread_has_tid(const struct search *search, uint64_t pthread)
{
    const uint64_t in_musl = ARCH_HOST == ARCH_ARM64 ? 32 : 48, in_glibc = ARCH_HOST == ARCH_ARM64 ? 208 : 720;
    pid_t tids[2] = {0};
    const struct python_span spans[] = {{pthread + in_musl, &tids[0], sizeof(pid_t)},
                                        {pthread + in_glibc, &tids[1], sizeof(pid_t)}};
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

enum python_outcome python_states_find(const struct python_layout *layout, const struct python_memory *memory,
                                       uint64_t interpreters, pid_t tid, struct python_states *out)
{
    *out = (struct python_states){0};
    if (!python_memory_read(memory, interpreters, &out->newest_interpreter, sizeof out->newest_interpreter))
        return python_outcome_of_failure(errno) == PYTHON_GONE ? PYTHON_GONE : PYTHON_NO_THREAD;

    /* Old versions keep no tid, and some later ones keep the parent's after a fork. */
    struct search search = {.layout = layout, .memory = memory, .tid = tid, .found = out};
    bool is_whole = !layout->thread.tid || search_all(&search);
    if (is_whole && !out->count) {
        search.asks_library = true;
        is_whole = search_all(&search);
    }
    if (!is_whole) {
        out->count = 0;
        return PYTHON_TORN;
    }
    return out->count ? PYTHON_READ : PYTHON_NO_THREAD;
}
