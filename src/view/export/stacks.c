#include "view/export/stacks.h"

#include "view/flame/event_choice.h"

void stack_set_free(struct stack_set *set)
{
    vec_free(&set->measures);
    vec_free(&set->stacks);
    vec_free(&set->moments);
    intern_free(&set->frames);
    intern_free(&set->threads);
    intern_free(&set->strings);
    intern_free(&set->identities);
}

const char *stack_set_string(struct stack_set *set, const char *text)
{
    return text ? intern_string(&set->strings, text) : NULL;
}

uint32_t stack_set_add_frame(struct stack_set *set, struct stack_frame frame)
{
    const char **texts[] = {&frame.name, &frame.function, &frame.symbol, &frame.file, &frame.module, &frame.build_id};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        *texts[i] = stack_set_string(set, *texts[i]);
    return intern(&set->frames, &frame, sizeof frame);
}

uint32_t stack_set_add_thread(struct stack_set *set, struct stack_thread thread)
{
    thread.name = stack_set_string(set, thread.name);
    return intern(&set->threads, &thread, sizeof thread);
}

uint32_t stack_set_add_measure(struct stack_set *set, struct stack_measure measure)
{
    measure.event = stack_set_string(set, measure.event);
    measure.unit = stack_set_string(set, measure.unit);
    vec_push(&set->measures, measure);
    return (uint32_t)set->measures.count - 1;
}

static uint64_t sum_saturating(uint64_t a, uint64_t b)
{
    return a + min_u64(b, UINT64_MAX - a);
}

uint32_t stack_set_add(struct stack_set *set, struct summed_stack stack)
{
    size_t words = (size_t)stack.depth + 2;
    AUTO_FREE uint32_t *identity = xreallocarray(NULL, words, sizeof *identity);
    if (stack.depth)
        memcpy(identity, stack.frames, stack.depth * sizeof *identity);
    identity[stack.depth] = stack.thread;
    identity[stack.depth + 1] = stack.measure;
    uint32_t index = intern(&set->identities, identity, words * sizeof *identity);
    if (index == set->stacks.count) {
        stack.frames = set->identities.values.items[index].bytes;
        vec_push(&set->stacks, stack);
    } else {
        struct summed_stack *equal = &set->stacks.items[index];
        equal->count = equal->count && stack.count ? sum_saturating(equal->count, stack.count) : 0;
        equal->weight = sum_saturating(equal->weight, stack.weight);
    }
    return index;
}

bool stack_set_knows_counts(const struct stack_set *set)
{
    vec_foreach (stack, &set->stacks)
        if (!stack->count)
            return false;
    return true;
}

static int earliest_first(const void *left, const void *right)
{
    const struct stack_moment *a = left, *b = right;
    if (a->time != b->time)
        return compare_u64(a->time, b->time);
    return a->stack != b->stack ? compare_u64(a->stack, b->stack) : compare_u64(a->weight, b->weight);
}

void stack_set_sort_moments(struct stack_set *set)
{
    vec_sort(&set->moments, earliest_first);
}

bool stack_measure_is_cpu(const struct stack_measure *measure)
{
    return measure->event && stack_measure_is_time(measure) &&
           (flame_event_is(measure->event, "cpu-clock") || flame_event_is(measure->event, "task-clock"));
}

bool stack_set_is_first_cpu_time(const struct stack_set *set, const struct stack_measure *measure)
{
    for (const struct stack_measure *earlier = set->measures.items; earlier < measure; earlier++)
        if (stack_measure_is_cpu(earlier))
            return false;
    return stack_measure_is_cpu(measure);
}
