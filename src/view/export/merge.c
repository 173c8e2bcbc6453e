#include "view/export/merge.h"

#include "base/text.h"
#include "events/modifiers.h"

#define DROPPED UINT32_MAX

/* Adds the stacks of each measure to the one that it is mapped to, with their weights multiplied. */
static void copy_stacks(struct stack_set *set, const struct stack_set *from, const uint32_t *measures, uint64_t factor)
{
    AUTO_FREE uint32_t *frame_numbers = xcalloc(from->frames.values.count + 1, sizeof *frame_numbers);
    AUTO_FREE uint32_t *stack_numbers = xcalloc(from->stacks.count + 1, sizeof *stack_numbers);
    AUTO_VEC VEC(uint32_t) frames = {0};
    for (size_t index = 0; index < from->stacks.count; index++) {
        struct summed_stack stack = from->stacks.items[index];
        stack_numbers[index] = stack.measure = measures[stack.measure];
        if (stack.measure == DROPPED)
            continue;
        frames.count = 0;
        for (uint32_t i = 0; i < stack.depth; i++) {
            uint32_t *number = &frame_numbers[stack.frames[i]];
            if (!*number)
                *number = stack_set_add_frame(set, *stack_set_frame(from, stack.frames[i])) + 1;
            vec_push(&frames, *number - 1);
        }
        stack.frames = frames.items;
        stack.thread = stack_set_add_thread(set, *stack_set_thread(from, stack.thread));
        stack.weight *= factor;
        stack_numbers[index] = stack_set_add(set, stack);
    }
    vec_foreach (moment, &from->moments)
        if (stack_numbers[moment->stack] != DROPPED)
            vec_push(&set->moments, (struct stack_moment){moment->time, moment->weight, stack_numbers[moment->stack]});
}

struct error *stack_set_choose_measure(struct stack_set *set, const struct flame_source *source)
{
    size_t count = set->measures.count;
    if (!count || !set->measures.items[0].event)
        return NULL;
    AUTO_FREE const char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = set->measures.items[i].event;
    struct flame_choice choice;
    TRY(flame_choose_event(source, names, count, &choice));
    if (count == 1)
        return NULL;

    struct stack_set chosen = {.start_ns = set->start_ns, .duration_ns = set->duration_ns};
    struct stack_measure measure = set->measures.items[choice.event];
    measure.event = flame_choice_is_wall_clock(choice) ? WALL_CLOCK_NAME : measure.event;
    stack_set_add_measure(&chosen, measure);
    AUTO_FREE uint32_t *measures = xcalloc(count, sizeof *measures);
    for (size_t i = 0; i < count; i++)
        measures[i] = flame_choice_has(choice, i) ? 0 : DROPPED;
    copy_stacks(&chosen, set, measures, 1);
    stack_set_free(set);
    *set = chosen;
    return NULL;
}

static size_t length_without_modifiers(const char *event)
{
    const char *colon = strrchr(event, ':');
    return colon && !colon[1 + strspn(colon + 1, MODIFIER_LETTERS "b")] ? (size_t)(colon - event) : strlen(event);
}

static bool measure_the_same(const struct stack_measure *a, const struct stack_measure *b)
{
    if (!a->event || !b->event || (stack_measure_is_cpu(a) && stack_measure_is_cpu(b)))
        return true;
    size_t length = length_without_modifiers(a->event);
    return text_equals(a->unit, b->unit) && length == length_without_modifiers(b->event) &&
           memcmp(a->event, b->event, length) == 0;
}

static bool have_one_name(const struct stack_measure *a, const struct stack_measure *b)
{
    return a->event && b->event && text_equals(a->event, b->event);
}

/* The first measure of the set that is free and suits, or DROPPED. */
static uint32_t take_partner(const struct stack_set *set, const struct stack_measure *theirs, bool needs_name,
                             bool *is_taken)
{
    for (uint32_t i = 0; i < set->measures.count; i++) {
        const struct stack_measure *ours = &set->measures.items[i];
        if (!is_taken[i] && measure_the_same(ours, theirs) && (!needs_name || have_one_name(ours, theirs))) {
            is_taken[i] = true;
            return i;
        }
    }
    return DROPPED;
}

/* Pairs the measures off, equal names first. False if any is left over. */
static bool pair_measures(const struct stack_set *set, const struct stack_set *other, uint32_t *measures)
{
    size_t count = set->measures.count;
    if (count != other->measures.count)
        return false;
    AUTO_FREE bool *is_taken = xcalloc(count, sizeof *is_taken);
    for (size_t i = 0; i < count; i++)
        measures[i] = take_partner(set, &other->measures.items[i], true, is_taken);
    for (size_t i = 0; i < count; i++) {
        if (measures[i] == DROPPED)
            measures[i] = take_partner(set, &other->measures.items[i], false, is_taken);
        if (measures[i] == DROPPED)
            return false;
    }
    return true;
}

static const char *describe(const struct stack_set *set, struct output *out)
{
    vec_foreach (measure, &set->measures) {
        output_text(out, out->size ? " and " : "");
        if (measure->event)
            output_printf(out, "'%s' (%s)", measure->event, measure->unit);
        else
            output_text(out, "weights of no stated unit");
    }
    return output_string(out);
}

static long double total_of(const struct stack_set *set)
{
    long double total = 0;
    vec_foreach (stack, &set->stacks)
        total += stack->weight;
    return total;
}

/* Only a set of one measure has decimals. Gives the factor for the other's weights, or 0 if the sum would not fit. */
static uint64_t match_decimals(struct stack_set *set, const struct stack_set *other)
{
    unsigned *ours = &set->measures.items[0].decimals, theirs = other->measures.items[0].decimals;
    unsigned most = (unsigned)max_u64(*ours, theirs);
    uint64_t our_factor = flame_scale(&(struct flame_measure){.decimals = most - *ours});
    uint64_t their_factor = flame_scale(&(struct flame_measure){.decimals = most - theirs});
    if (total_of(set) * our_factor + total_of(other) * their_factor > UINT64_MAX)
        return 0;
    vec_foreach (stack, &set->stacks)
        stack->weight *= our_factor;
    *ours = most;
    return their_factor;
}

static void widen_time(struct stack_set *set, const struct stack_set *other)
{
    if (!set->start_ns || !other->start_ns) {
        set->duration_ns += other->duration_ns;
        set->start_ns = max_u64(set->start_ns, other->start_ns);
        return;
    }
    uint64_t end = max_u64(set->start_ns + set->duration_ns, other->start_ns + other->duration_ns);
    set->start_ns = min_u64(set->start_ns, other->start_ns);
    set->duration_ns = end - set->start_ns;
}

/* Recordings may come from different boots, so the other's samples are placed by the wall clock. */
static void align_moments(struct stack_set *set, struct stack_set *other)
{
    if (!set->moments.count || !other->moments.count) {
        vec_free(&set->moments);
        vec_free(&other->moments);
        return;
    }
    struct stack_set *sets[] = {set, other};
    for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
        uint64_t shift = sets[i]->start_ns - sets[i]->moments.items[0].time;
        vec_foreach (moment, &sets[i]->moments)
            moment->time += shift;
    }
}

static void settle_unknown_unit(struct stack_set *set, const struct stack_set *other, const char *name,
                                const struct notifier *notifier)
{
    struct stack_measure *ours = set->measures.items;
    const struct stack_measure *theirs = other->measures.items;
    if (!ours->event == !theirs->event)
        return;
    const char *unknown = ours->event ? name : "what comes before";
    if (!ours->event) {
        ours->event = stack_set_string(set, theirs->event);
        ours->unit = stack_set_string(set, theirs->unit);
    }
    notify_warning(notifier, "adding %s: %s does not say what its weights measure, so they are taken as '%s' (%s)",
                   name, unknown == name ? "it" : unknown, ours->event, ours->unit);
}

struct error *stack_set_absorb(struct stack_set *set, struct stack_set *other, const char *name,
                               const struct notifier *notifier)
{
    if (!other->measures.count)
        return NULL;
    if (!set->measures.count) {
        stack_set_free(set);
        *set = *other;
        *other = (struct stack_set){0};
        return NULL;
    }
    AUTO_FREE uint32_t *measures = xcalloc(other->measures.count, sizeof *measures);
    if (!pair_measures(set, other, measures)) {
        CLEANUP(output_free) struct output ours = {0};
        CLEANUP(output_free) struct output theirs = {0};
        return error_hint(
            error_new("cannot add %s, which measures %s, to %s", name, describe(other, &theirs), describe(set, &ours)),
            "Choose with -e an event that every input has, or take the inputs one at a time.");
    }
    uint64_t factor = match_decimals(set, other);
    if (!factor)
        return error_new("cannot add %s: the weights pass 2^64", name);
    settle_unknown_unit(set, other, name, notifier);
    align_moments(set, other);
    widen_time(set, other);
    copy_stacks(set, other, measures, factor);
    stack_set_sort_moments(set);
    return NULL;
}
