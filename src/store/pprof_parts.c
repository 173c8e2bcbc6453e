#include "store/pprof_parts.h"

#include <ctype.h>

#include "base/gzip.h"
#include "perfdata/marks.h"
#include "view/export/pprof.h"

static uint32_t add_named_frame(struct stack_set *set, const char *name, enum flame_kind kind)
{
    return stack_set_add_frame(set, (struct stack_frame){.name = name, .function = name, .kind = kind});
}

static void copy_stack(struct stack_set *to, const struct stack_set *from, struct summed_stack stack, uint32_t depth)
{
    const char *thread = stack_set_thread(from, stack.thread)->name;
    uint32_t room = depth - (thread != NULL);
    uint32_t kept = stack.depth > room ? room - 1 : stack.depth;
    AUTO_VEC VEC(uint32_t) frames = {0};
    for (uint32_t i = 0; i < kept; i++)
        vec_push(&frames, stack_set_add_frame(to, *stack_set_frame(from, stack.frames[i])));
    if (kept < stack.depth)
        vec_push(&frames, add_named_frame(to, MARK_TRUNCATED_NAME, FLAME_TRUNCATED));
    if (thread)
        vec_push(&frames, add_named_frame(to, thread, FLAME_THREAD));
    stack_set_add(
        to, (struct summed_stack){frames.items, (uint32_t)frames.count, .count = stack.count, .weight = stack.weight});
}

/* A colon, for one, would break the names that stores make of a profile's types. */
static char *plain_event_name(const char *event)
{
    char *name = xasprintf("%s%s", event && isalpha(*event) ? "" : "event_", event ? event : "");
    for (char *at = name; *at; at++)
        if (!isascii(*at) || !isalnum(*at))
            *at = '_';
    return name;
}

/* Returns the name of the kind of profile, for the caller to free. */
static char *copy_measure(struct stack_set *to, const struct stack_set *from, uint32_t index, uint32_t depth)
{
    struct stack_measure measure = from->measures.items[index];
    bool is_cpu_time = stack_set_is_first_cpu_time(from, &from->measures.items[index]);
    char *name = is_cpu_time ? xstrdup("process_cpu") : plain_event_name(measure.event);
    if (!is_cpu_time)
        measure.event = name;
    stack_set_add_measure(to, measure);
    stack_set_add_thread(to, (struct stack_thread){0});
    vec_foreach (stack, &from->stacks)
        if (stack->measure == index)
            copy_stack(to, from, *stack, depth);
    /* Parca takes a profile with no duration for a snapshot, which it does not sum. */
    to->duration_ns = max_u64(from->duration_ns, PPROF_PART_DISTANCE_NS);
    return name;
}

/* Writes as many of the stacks as fit, and returns their number. */
static size_t write_fitting(const struct stack_set *set, size_t first, struct pprof_limits limits, struct output *out)
{
    for (size_t count = min_u64(set->stacks.count - first, limits.stacks); count; count /= 2) {
        out->size = 0;
        pprof_write(set, first, count, out);
        if (out->size <= limits.size)
            return count;
    }
    return 0;
}

struct error *pprof_parts_cut(const struct stack_set *set, uint64_t start_ns, struct pprof_limits limits,
                              pprof_part_list *parts)
{
    CLEANUP(output_free) struct output plain = {0};
    for (uint32_t measure = 0; measure < set->measures.count; measure++) {
        CLEANUP(stack_set_free) struct stack_set one = {0};
        AUTO_FREE char *name = copy_measure(&one, set, measure, limits.depth);
        for (size_t first = 0, count; first < one.stacks.count; first += count) {
            one.start_ns = start_ns + parts->count * PPROF_PART_DISTANCE_NS;
            count = write_fitting(&one, first, limits, &plain);
            if (!count)
                return error_new("one stack alone is larger than the store's limit of %zu bytes", limits.size);
            struct pprof_part part = {xstrdup(name), .plain_size = plain.size};
            output_gzip(&part.profile, plain.data, plain.size);
            vec_push(parts, part);
        }
    }
    return NULL;
}

void pprof_parts_free(pprof_part_list *parts)
{
    vec_foreach (part, parts) {
        free(part->name);
        output_free(&part->profile);
    }
    vec_free(parts);
}
