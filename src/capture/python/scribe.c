#include "capture/python/scribe.h"

#include "capture/python/fit.h"
#include "perfdata/python_namer.h"

/* A mark with its context, to end a chain that is too long. */
#define CLOSING_ENTRIES 2

struct python_scribe {
    struct python_watch *watch;
    struct output *out;
    struct trailer trailer;
    struct python_tally *tally;
    struct python_namer namer;
    struct python_fit fit;
    VEC(uint64_t) chain; /* from the first user entry on */
    uint64_t context;    /* the last one in the chain */
};

struct python_scribe *python_scribe_new(struct python_watch *watch, struct output *out,
                                        const struct perf_event_attr *attr, struct python_tally *tally)
{
    if (!watch)
        return NULL;
    struct python_scribe *scribe = xmalloc(sizeof *scribe);
    *scribe = (struct python_scribe){watch, out, {.attr = attr}, .tally = tally};
    return scribe;
}

void python_scribe_free(struct python_scribe *scribe)
{
    if (!scribe)
        return;
    python_namer_reset(&scribe->namer);
    python_fit_free(&scribe->fit);
    vec_free(&scribe->chain);
    free(scribe);
}

void python_scribe_forget_names(struct python_scribe *scribe)
{
    if (scribe)
        python_namer_reset(&scribe->namer);
}

static void add(struct python_scribe *scribe, uint64_t context, uint64_t address)
{
    if (scribe->context != context)
        vec_push(&scribe->chain, context);
    scribe->context = context;
    vec_push(&scribe->chain, address);
}

static void add_gap(struct python_scribe *scribe, enum python_gap cause)
{
    add(scribe, PERF_CONTEXT_KERNEL, python_namer_gap(&scribe->namer, cause, scribe->out, &scribe->trailer));
}

static void add_group(struct python_scribe *scribe, int32_t pid, const struct python_frame *frames, size_t count)
{
    for (const struct python_frame *frame = frames; frame < frames + count; frame++) {
        const struct python_function *function = frame->function;
        const struct python_place place = {function->name, function->file, (uint32_t)function->first_line,
                                           .line = frame->line};
        add(scribe, PERF_CONTEXT_KERNEL,
            python_namer_frame(&scribe->namer, pid, &place, scribe->out, &scribe->trailer));
    }
}

/* The groups beyond the last native frame follow the mark of its truncation. */
static void interleave(struct python_scribe *scribe, const struct python_reading *reading,
                       const struct native_stack *native, enum truncation truncation)
{
    const struct python_fit *fit = &scribe->fit;
    scribe->chain.count = scribe->context = 0;
    for (size_t frame = 0, next = 0; frame <= native->depth; frame++) {
        if (frame == native->depth && truncation)
            add(scribe, PERF_CONTEXT_KERNEL, MARK_TRUNCATED + truncation);
        if (fit->gap && fit->gap_host == frame)
            add_gap(scribe, fit->gap);
        for (; next < fit->groups.count && fit->groups.items[next].host <= frame; next++) {
            const struct python_group *group = &fit->groups.items[next];
            add_group(scribe, native->sample->pid, reading->frames.items + group->first, group->count);
            if (reading->is_truncated && next + 1 == fit->groups.count)
                add_gap(scribe, PYTHON_GAP_TOO_DEEP);
        }
        if (frame < native->depth)
            add(scribe, PERF_CONTEXT_USER, native->addresses[frame]);
    }
}

static void shorten(struct python_scribe *scribe, size_t room)
{
    scribe->chain.count = room - CLOSING_ENTRIES;
    scribe->chain.count -= *vec_last(&scribe->chain) >= PERF_CONTEXT_MAX;
    scribe->context = 0;
    add(scribe, PERF_CONTEXT_KERNEL, MARK_TRUNCATED + TRUNCATION_DEPTH);
}

static void count(struct python_tally *tally, const struct python_fit *fit)
{
    tally->stacks++;
    tally->torn += fit->gap == PYTHON_GAP_TORN;
    tally->unfit += fit->gap && fit->gap != PYTHON_GAP_TORN;
}

void python_scribe_join(struct python_scribe *scribe, struct live_stack *stack, const struct sample_fields *sample,
                        size_t capacity)
{
    CLEANUP(python_reading_freep)
    struct python_reading *reading = scribe ? python_watch_take(scribe->watch, sample) : NULL;
    size_t start = stack->kernel_size, limit = min_u64(capacity, CHAIN_LIMIT);
    if (!reading || !stack->places.count || !stack->user_depth || start + CLOSING_ENTRIES >= limit)
        return;
    const struct native_stack native = {sample, stack->chain + start + 1, stack->user_depth, stack->places,
                                        stack->truncation == TRUNCATION_NONE};
    python_fit_find(&scribe->fit, reading, &native);
    if (!scribe->fit.groups.count && !scribe->fit.gap)
        return;
    count(scribe->tally, &scribe->fit);
    interleave(scribe, reading, &native, stack->truncation);
    if (scribe->chain.count > limit - start) {
        shorten(scribe, limit - start);
        stack->truncation = TRUNCATION_DEPTH;
    }
    memcpy(stack->chain + start, scribe->chain.items, scribe->chain.count * sizeof *stack->chain);
    stack->size = start + scribe->chain.count;
}
