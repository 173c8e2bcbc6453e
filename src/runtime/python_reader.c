#include "runtime/python_reader.h"

#include <errno.h>

#include "runtime/python_code.h"
#include "runtime/python_threads.h"
#include "runtime/python_walk.h"

#define ATTEMPTS 8
#define PROMPT_ATTEMPTS 3 /* these count only if one system call gave all their frames */
#define EARLIER_SIZE 1024

struct thread {
    pid_t inner_tid;
    struct python_states states;
    struct python_plan plan;
    struct python_plan haunts; /* whole pages, which are remembered for longer */
    uint64_t last_leaf;        /* of the frames on the data stack */
};

struct python_reader {
    struct python_layout layout;
    struct python_memory memory;
    uint64_t interpreters; /* the address of the head of their list */
    pid_t pid;
    struct map threads; /* by tid */
    struct python_snapshot snapshot;
    struct python_walk walk;
    struct python_codes codes;
    VEC(const struct python_code *) frame_codes;
    VEC(struct python_frame) frames;
    uint8_t earlier[EARLIER_SIZE];
};

struct error *python_reader_open(const struct python_reader_options *options, struct python_reader **out)
{
    struct python_layout layout;
    TRY(python_layout_find(options->binary, &layout));
    uint8_t byte;
    if (!python_memory_read(&options->memory, options->bias + options->binary->evaluator.start, &byte, 1) &&
        (errno == EPERM || errno == EACCES || errno == ENOSYS))
        return error_hint(error_system(errno, "cannot read the memory of Python 3.%u", layout.minor),
                          "Let sear start the program, run sear as root, or lower kernel.yama.ptrace_scope.");

    struct python_reader *reader = xcalloc(1, sizeof *reader);
    reader->layout = layout;
    reader->memory = options->memory;
    reader->interpreters = options->bias + options->binary->runtime + layout.runtime.interpreters;
    reader->pid = options->pid;
    reader->snapshot.memory = &reader->memory;
    reader->walk = (struct python_walk){.layout = &reader->layout, .snapshot = &reader->snapshot};
    reader->codes =
        (struct python_codes){.layout = &reader->layout, .memory = &reader->memory, .names = options->names};
    *out = reader;
    return NULL;
}

static void free_thread(struct thread *thread)
{
    if (!thread)
        return;
    vec_free(&thread->plan.blocks);
    vec_free(&thread->haunts.blocks);
    free(thread);
}

void python_reader_close(struct python_reader *reader)
{
    if (!reader)
        return;
    map_foreach (entry, &reader->threads)
        free_thread(entry->value.pointer);
    map_free(&reader->threads);
    python_snapshot_free(&reader->snapshot);
    python_codes_free(&reader->codes);
    vec_free(&reader->walk.frames);
    vec_free(&reader->frame_codes);
    vec_free(&reader->frames);
    free(reader);
}

void python_reader_forget_thread(struct python_reader *reader, pid_t tid)
{
    free_thread(map_get(&reader->threads, (uint64_t)tid).pointer);
    map_set_pointer(&reader->threads, (uint64_t)tid, NULL);
}

static struct thread *find_thread(struct python_reader *reader, pid_t tid)
{
    struct thread *thread = map_get(&reader->threads, (uint64_t)tid).pointer;
    if (!thread) {
        thread = xcalloc(1, sizeof *thread);
        thread->inner_tid = reader->pid ? python_memory_inner_tid(reader->pid, tid) : tid;
        map_set_pointer(&reader->threads, (uint64_t)tid, thread);
    }
    return thread;
}

/* False if the frame's instruction is not one of that code. */
static bool find_index(const struct python_reader *reader, const struct python_raw_frame *frame,
                       const struct python_code *code, int64_t *index)
{
    if (reader->layout.minor <= 10) {
        *index = (int64_t)frame->instruction;
        return true;
    }
    uint64_t first = frame->code + reader->layout.code.instructions;
    /* The array of copies begins with its size. */
    if (frame->copy && code->copies &&
        !python_memory_read(&reader->memory, code->copies + 8 * (1 + (uint64_t)frame->copy), &first, sizeof first))
        return false;
    *index = (int64_t)(frame->instruction - first) / 2;
    return *index == -1 || (uint64_t)*index <= code->instruction_count;
}

static bool name_frames(struct python_reader *reader, struct python_stack *out)
{
    python_codes_begin(&reader->codes);
    reader->frame_codes.count = reader->frames.count = 0;
    vec_foreach (frame, &reader->walk.frames)
        vec_push(&reader->frame_codes, python_codes_want(&reader->codes, frame->code, frame->instruction));
    if (!python_codes_fetch(&reader->codes))
        return false;
    for (size_t i = 0; i < reader->walk.frames.count; i++) {
        const struct python_raw_frame *frame = &reader->walk.frames.items[i];
        const struct python_code *code = reader->frame_codes.items[i];
        int64_t index;
        if (code->is_shim)
            continue;
        if (!find_index(reader, frame, code, &index))
            return false;
        vec_push(&reader->frames, (struct python_frame){code->function, python_lines_find(&code->lines, index),
                                                        frame->is_entry, frame->address, frame->anchor});
    }
    *out = (struct python_stack){reader->frames.items, reader->frames.count, reader->walk.is_truncated};
    return true;
}

/* The part of the data stack around the last leaf, within its page. */
static struct python_span earlier_span(struct python_reader *reader, const struct thread *thread)
{
    uint64_t page = thread->last_leaf / PYTHON_PAGE * PYTHON_PAGE;
    uint64_t start = thread->last_leaf - min_u64(thread->last_leaf - page, EARLIER_SIZE / 2);
    bool is_useful = thread->last_leaf && reader->layout.minor >= 11;
    return (struct python_span){start, reader->earlier,
                                is_useful ? min_u64(EARLIER_SIZE, page + PYTHON_PAGE - start) : 0};
}

static void note_leaf(struct thread *thread, const struct python_walk *walk)
{
    vec_foreach (frame, &walk->frames) {
        if (!frame->is_generator) {
            thread->last_leaf = frame->address;
            return;
        }
    }
}

/* What is read before the frames. */
struct preamble {
    uint64_t newest_interpreter;
    uint8_t states[PYTHON_MAX_STATES][PYTHON_MAX_HEADER];
    struct python_span spans[2 + PYTHON_MAX_STATES];
    size_t count;
};

static void list_preamble(struct python_reader *reader, const struct thread *thread, struct preamble *out)
{
    out->count = out->newest_interpreter = 0;
    out->spans[out->count++] = (struct python_span){reader->interpreters, &out->newest_interpreter, sizeof(uint64_t)};
    reader->walk.earlier = earlier_span(reader, thread);
    if (reader->walk.earlier.size)
        out->spans[out->count++] = reader->walk.earlier;
    for (size_t i = 0; i < thread->states.count; i++)
        out->spans[out->count++] =
            (struct python_span){thread->states.items[i].address, out->states[i], python_state_size(&reader->layout)};
}

/* Forgets the thread's states if they are no longer its own. */
static enum python_verdict walk_states(struct python_reader *reader, struct thread *thread)
{
    const struct python_layout *layout = &reader->layout;
    struct python_states *states = &thread->states;
    struct preamble preamble;
    list_preamble(reader, thread, &preamble);
    bool is_current =
        python_snapshot_take(&reader->snapshot, &thread->plan, preamble.spans, preamble.count) == preamble.count &&
        preamble.newest_interpreter == states->newest_interpreter;
    enum python_verdict worst = PYTHON_SOUND;
    for (size_t i = 0; is_current && i < states->count; i++) {
        const uint8_t *bytes = preamble.states[i];
        is_current = python_word_at(bytes, layout->thread.interpreter) == states->items[i].interpreter &&
                     python_word_at(bytes, layout->thread.pthread) == states->items[i].pthread;
        if (is_current)
            worst =
                (enum python_verdict)max_u64(worst, python_walk_thread(&reader->walk, states->items[i].address, bytes));
    }
    note_leaf(thread, &reader->walk);
    if (is_current)
        return worst;
    *states = (struct python_states){0};
    thread->last_leaf = 0; /* its memory may be what has gone */
    return PYTHON_BROKEN;
}

/* Without the instructions, which may move on. */
static uint64_t hash_frames(const struct python_walk *walk)
{
    uint64_t hash = 1;
    vec_foreach (frame, &walk->frames)
        hash = hash_pair(hash_pair(hash, frame->address), frame->code);
    return hash;
}

/* `last_odd` remembers the previous attempt. */
static bool is_credible(const struct python_reader *reader, enum python_verdict verdict, unsigned attempt,
                        uint64_t *last_odd)
{
    uint64_t before = *last_odd;
    *last_odd = verdict == PYTHON_ODD ? hash_frames(&reader->walk) : 0;
    if (verdict == PYTHON_ODD)
        return *last_odd == before;
    /* Before 3.11 each frame says whether it still runs, however late it is read. */
    return verdict == PYTHON_SOUND &&
           (!reader->snapshot.is_late || attempt >= PROMPT_ATTEMPTS || reader->layout.minor <= 10);
}

static void begin_walk(struct python_walk *walk)
{
    walk->frames.count = 0;
    walk->is_truncated = false;
    walk->earlier.size = 0;
}

enum python_outcome python_reader_stack(struct python_reader *reader, pid_t tid, struct python_stack *out)
{
    struct thread *thread = find_thread(reader, tid);
    struct python_states *states = &thread->states;
    /* A thread enters another interpreter with a new state, and leaves no sign of that in its old one. */
    bool is_doubted = states->has_several_interpreters, is_updated = false;
    uint64_t last_odd = 0;
    *out = (struct python_stack){0};
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!states->count || (is_doubted && !is_updated)) {
            enum python_outcome outcome =
                python_states_update(states, &reader->layout, &reader->memory, reader->interpreters, thread->inner_tid);
            if (outcome == PYTHON_TORN)
                continue;
            if (outcome != PYTHON_READ)
                return outcome;
            is_updated = true;
        }
        begin_walk(&reader->walk);
        enum python_verdict verdict = walk_states(reader, thread);
        if (!is_updated && !reader->walk.frames.count)
            is_doubted = true; /* a state that was freed looks like an idle one */
        else if (is_credible(reader, verdict, attempt, &last_odd) && name_frames(reader, out))
            return PYTHON_READ;
    }
    states->count = states->credit = 0;
    return PYTHON_TORN;
}

bool python_reader_aim(struct python_reader *reader, pid_t tid, struct python_exposure *exposure)
{
    struct thread *thread = map_get(&reader->threads, (uint64_t)tid).pointer;
    if (!thread || !thread->states.count || thread->states.has_several_interpreters)
        return false;
    struct preamble preamble;
    list_preamble(reader, thread, &preamble);
    for (const struct python_span *span = preamble.spans; span < preamble.spans + preamble.count; span++)
        python_exposure_add(exposure, span->address, span->address + span->size);
    python_plan_gather(&thread->haunts, &thread->plan);
    vec_foreach (block, &thread->haunts.blocks)
        python_exposure_add(exposure, block->start, block->end);
    return true;
}

bool python_reader_stack_in(struct python_reader *reader, pid_t tid, struct python_exposure *exposure,
                            struct python_stack *out)
{
    const struct python_memory copy = python_exposure_memory(exposure);
    reader->snapshot.memory = &copy;
    begin_walk(&reader->walk);
    enum python_verdict verdict = walk_states(reader, find_thread(reader, tid));
    reader->snapshot.memory = &reader->memory;
    return verdict == PYTHON_SOUND && reader->walk.frames.count && name_frames(reader, out);
}
