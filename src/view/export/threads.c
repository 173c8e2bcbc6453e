#include "view/export/threads.h"

enum {
    MILLISECOND = 1000000
};

static void add_moment(struct thread_run *run, struct stack_moment moment)
{
    vec_push(&run->moments, moment);
    run->weight += min_u64(moment.weight, UINT64_MAX - run->weight);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct thread_run *a = left, *b = right;
    if (a->weight != b->weight)
        return compare_u64(b->weight, a->weight);
    return compare_u64(a->moments.items[0].stack, b->moments.items[0].stack);
}

struct thread_runs thread_runs_of(const struct stack_set *set)
{
    AUTO_FREE struct thread_run *runs = xcalloc(set->threads.values.count + 1, sizeof *runs);
    vec_foreach (moment, &set->moments)
        add_moment(&runs[set->stacks.items[moment->stack].thread],
                   (struct stack_moment){moment->time - set->moments.items[0].time, moment->weight, moment->stack});
    for (uint32_t i = 0; i < set->stacks.count && !set->moments.count; i++) {
        const struct summed_stack *stack = &set->stacks.items[i];
        struct thread_run *run = &runs[stack->thread];
        bool is_time = stack_measure_is_time(&set->measures.items[stack->measure]);
        add_moment(run,
                   (struct stack_moment){is_time ? run->weight : run->moments.count * MILLISECOND, stack->weight, i});
    }
    struct thread_runs threads = {0};
    for (uint32_t i = 0; i < set->threads.values.count; i++) {
        runs[i].thread = stack_set_thread(set, i);
        if (runs[i].moments.items)
            vec_push(&threads.runs, runs[i]);
    }
    vec_sort(&threads.runs, heaviest_first);
    return threads;
}

void thread_runs_free(struct thread_runs *threads)
{
    vec_foreach (run, &threads->runs)
        vec_free(&run->moments);
    vec_free(&threads->runs);
}

void stack_write_weight(const struct stack_measure *measure, uint64_t weight, struct output *out)
{
    struct flame_measure fraction = {.decimals = measure->decimals};
    output_unsigned(out, weight / flame_scale(&fraction), 0);
    flame_write_fraction(&fraction, weight, out);
}
