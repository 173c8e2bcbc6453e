#include "view/flame/import/script_sums.h"

uint32_t script_sums_event(struct script_sums *sums, struct piece name, uint32_t guess)
{
    uint32_t number = intern_likely(&sums->event_names, name, guess);
    vec_resize(&sums->events, sums->event_names.values.count);
    return number;
}

void script_sums_add(struct script_sums *sums, uint32_t event, uint64_t weight)
{
    const struct script_label *key = sums->key.items;
    size_t depth = sums->key.count;
    struct imprint print = imprint_of((struct piece){(const char *)key, (const char *)(key + depth)});
    uint32_t number = imprints_number(&sums->stack_numbers, imprint_of_pair(print, (struct imprint){event}));
    if (UNLIKELY(number == sums->stacks.count)) {
        vec_push(&sums->stacks, (struct script_stack){0, event, (uint32_t)depth});
        vec_reserve(&sums->labels, sums->labels.count + depth);
        memcpy(sums->labels.items + sums->labels.count, key, depth * sizeof *key);
        sums->labels.count += depth;
    }
    uint64_t *sum = &sums->stacks.items[number].weight;
    if (__builtin_add_overflow(*sum, weight, sum))
        *sum = UINT64_MAX;
    sums->events.items[event].samples++;
}

void script_sums_clear(struct script_sums *sums)
{
    vec_foreach (event, &sums->events)
        event->samples = 0;
    imprints_free(&sums->stack_numbers);
    vec_free(&sums->stacks);
    vec_free(&sums->labels);
}

static void add_stacks(const struct script_sums *sums, struct flame_tree *tree, struct flame_choice choice)
{
    const struct script_label *end = sums->labels.items;
    vec_foreach (stack, &sums->stacks) {
        const struct script_label *leaf = end;
        end += stack->depth;
        if (!flame_choice_has(choice, stack->event))
            continue;
        uint32_t node = FLAME_ROOT;
        for (size_t i = stack->depth; i-- > 0;)
            node = flame_tree_child(tree, node, leaf[i].name, leaf[i].kind);
        flame_tree_add(tree, node, stack->weight);
    }
}

static struct flame_measure measure_of(struct flame_tree *tree, const struct script_event *event, const char *name)
{
    if (!event->has_periods) {
        AUTO_FREE char *unit = xasprintf("samples of %s", name);
        return (struct flame_measure){*name ? intern_string(&tree->names, unit) : NULL};
    }
    return (struct flame_measure){intern_string(&tree->names, *name ? name : "events"), flame_event_is_time(name),
                                  event->samples};
}

struct error *script_sums_draw(const struct script_sums *sums, struct flame_tree *tree,
                               const struct text_source *source)
{
    AUTO_FREE const char **names = xcalloc(sums->events.count, sizeof *names);
    size_t declared = 0;
    for (size_t i = 0; i < sums->events.count; i++) {
        names[i] = sums->events.items[i].samples ? sums->event_names.values.items[i].bytes : NULL;
        declared += sums->events.items[i].is_declared;
    }
    struct flame_choice choice;
    TRY(flame_choose_event(&source->choice, names, sums->events.count, &choice));
    size_t chosen = choice.event;
    if (!*names[chosen] && declared > 1)
        return error_hint(error_new("%s has several events, and its samples do not say which is theirs", source->name),
                          "Print it again with the field 'event'.");
    tree->measure = measure_of(tree, &sums->events.items[chosen], names[chosen]);
    if (flame_choice_is_wall_clock(choice)) {
        if (!sums->events.items[chosen].has_periods || !sums->events.items[choice.waiting].has_periods)
            return error_hint(error_new("%s has waiting time, but its samples do not say how long", source->name),
                              "Print it again with the field 'period', or choose an event with -e.");
        tree->measure.event = WALL_CLOCK_NAME;
        tree->measure.samples += sums->events.items[choice.waiting].samples;
    }
    add_stacks(sums, tree, choice);
    return NULL;
}

void script_sums_free(struct script_sums *sums)
{
    intern_free(&sums->event_names);
    script_sums_clear(sums);
    vec_free(&sums->events);
    vec_free(&sums->key);
}
