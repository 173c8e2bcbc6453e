#include "view/report/slice.h"

#define NOT_CAPTURED SIZE_MAX

struct slicer {
    const struct path_set *paths;
    const struct narrowing *narrowing;
    const struct sort_order *order; /* the wanted one */
    struct path_slice *slice;
    size_t capture_count, sources[MAX_SORT_KEYS]; /* for each wanted capture, the place of the collected one */
    size_t comm_source, tid_source;
    uint32_t *contexts_plus_one; /* by collected context: the slice's, and then its hidden twin */
    bool *is_wanted_site;
};

struct error *plan_capture_threads(struct report_plan *plan)
{
    TRY(sort_order_add(&plan->order, "comm", NULL));
    return sort_order_add(&plan->order, "pid", NULL);
}

struct error *plan_capture_for_browsing(struct report_plan *plan)
{
    plan->retention = RETAIN_ROWS;
    TRY(plan_capture_threads(plan));
    TRY(sort_order_add(&plan->order, "tgid", NULL));
    TRY(sort_order_add(&plan->order, "cgroup", NULL));
    return sort_order_add(&plan->order, "cpu", NULL);
}

/* The place among the plan's captured values of the one that this key needs. */
static size_t find_capture(const struct report_plan *plan, const struct sort_key *wanted)
{
    size_t place = 0;
    for (size_t i = 0; i < plan->order.count; i++) {
        const struct sort_key *key = plan->order.keys[i];
        if (key->capture == wanted->capture && key->event == wanted->event &&
            (!key->event || text_equals(key->name, wanted->name)))
            return place;
        place += key->capture != NULL;
    }
    return NOT_CAPTURED;
}

static size_t find_named_capture(const struct report_plan *plan, const char *name)
{
    size_t key = plan_find_key(plan, name);
    return key < plan->order.count ? find_capture(plan, plan->order.keys[key]) : NOT_CAPTURED;
}

bool plan_needs_refining(const struct report_plan *collected, const struct report_plan *wanted)
{
    return wanted->order.traits & ~collected->order.traits & KEY_NEEDS_FRAMES;
}

bool plan_serves(const struct report_plan *collected, const struct report_plan *wanted)
{
    for (size_t i = 0; i < wanted->order.count; i++)
        if (wanted->order.keys[i]->capture && find_capture(collected, wanted->order.keys[i]) == NOT_CAPTURED)
            return false;
    return (collected->retention == RETAIN_ROWS || !plan_needs_refining(collected, wanted)) &&
           (plan_needs_stacks(collected) || !plan_needs_stacks(wanted));
}

static bool hides_thread(const struct slicer *slicer, const struct context *context)
{
    const struct narrowing *narrowing = slicer->narrowing;
    if (narrowing->comm && slicer->comm_source != NOT_CAPTURED &&
        !text_equals(context->captured[slicer->comm_source].object, narrowing->comm))
        return true;
    return narrowing->has_tid && slicer->tid_source != NOT_CAPTURED &&
           context->captured[slicer->tid_source].number != narrowing->tid;
}

static bool misses_row(const struct slicer *slicer, const struct context *context)
{
    const struct key_value *captured = context->captured;
    for (size_t i = 0; i < slicer->order->count; i++) {
        const struct sort_key *key = slicer->order->keys[i];
        if (!key->capture)
            continue;
        const struct cell *cell = slicer->narrowing->cells[i];
        struct key_source source = {slicer->order, key, slicer->narrowing->site, context->last_comm, *captured++};
        if (cell && !key_value_equals(key->identify(&source).identity, cell->identity))
            return true;
    }
    return false;
}

static uint32_t convert_context(const struct slicer *slicer, uint32_t number, bool is_hidden)
{
    uint32_t *known = &slicer->contexts_plus_one[2 * (size_t)number + is_hidden];
    if (*known)
        return *known - 1;
    const struct context *old = slicer->paths->contexts.values.items[number].bytes;
    struct context context = {old->event, old->is_hidden || is_hidden || hides_thread(slicer, old), old->last_comm};
    for (size_t i = 0; i < slicer->capture_count; i++)
        context.captured[i] = old->captured[slicer->sources[i]];
    context.is_hidden |= misses_row(slicer, &context);
    size_t size = offsetof(struct context, captured) + slicer->capture_count * sizeof *context.captured;
    *known = intern(&slicer->slice->set.contexts, &context, size) + 1;
    return *known - 1;
}

static bool *find_sites(const struct site_table *sites, const char *name)
{
    bool *is_wanted = xcalloc(sites->labels.count + 1, sizeof *is_wanted);
    for (uint32_t id = 0; name && id < sites->labels.count; id++) {
        const struct function *function = site_by_id(sites, id)->function;
        is_wanted[id] = function && text_equals(function->name, name);
    }
    return is_wanted;
}

static bool misses_function(const struct slicer *slicer, const struct path *path)
{
    if (!slicer->narrowing->function || slicer->is_wanted_site[path->leaf])
        return false;
    for (uint32_t i = 0; i < path->depth; i++)
        if (slicer->is_wanted_site[path->sites[i]])
            return false;
    return true;
}

static const uint32_t *reversed_chain(struct arena *arena, const struct path *path)
{
    uint32_t *sites = arena_alloc(arena, path->depth * sizeof *sites);
    for (uint32_t i = 0; i < path->depth; i++)
        sites[i] = path->sites[path->depth - 1 - i];
    return sites;
}

static struct slicer slicer_start(const struct path_set *paths, const struct report_plan *collected,
                                  const struct report_plan *wanted, const struct narrowing *narrowing,
                                  struct path_slice *slice)
{
    *slice = (struct path_slice){{.sites = paths->sites, .cut_samples = paths->cut_samples}};
    struct slicer slicer = {
        paths,
        narrowing,
        &wanted->order,
        slice,
        .comm_source = find_named_capture(collected, "comm"),
        .tid_source = min_u64(find_named_capture(collected, "pid"), find_named_capture(collected, "tid")),
        .contexts_plus_one = xcalloc(2 * paths->contexts.values.count + 1, sizeof(uint32_t)),
        .is_wanted_site = find_sites(&paths->sites, narrowing->function),
    };
    for (size_t i = 0; i < wanted->order.count; i++)
        if (wanted->order.keys[i]->capture)
            slicer.sources[slicer.capture_count++] = find_capture(collected, wanted->order.keys[i]);
    return slicer;
}

static void slicer_end(struct slicer *slicer)
{
    free(slicer->contexts_plus_one);
    free(slicer->is_wanted_site);
}

struct path_slice path_slice_frames(const struct path_set *paths, const struct report_plan *collected,
                                    const struct report_plan *wanted, const struct narrowing *narrowing)
{
    struct path_slice slice;
    CLEANUP(slicer_end) struct slicer slicer = slicer_start(paths, collected, wanted, narrowing, &slice);
    vec_foreach (old, &paths->sampled_frames) {
        bool is_hidden = old->path_plus_one && misses_function(&slicer, &paths->paths.items[old->path_plus_one - 1]);
        uint32_t context = convert_context(&slicer, old->context, is_hidden);
        vec_push(&slice.set.sampled_frames, (struct sampled_frame){old->frame, context, 0, old->amount, old->role});
    }
    return slice;
}

struct path_slice path_slice_make(const struct path_set *paths, const struct report_plan *collected,
                                  const struct report_plan *wanted, const struct narrowing *narrowing)
{
    struct path_slice slice;
    CLEANUP(slicer_end) struct slicer slicer = slicer_start(paths, collected, wanted, narrowing, &slice);
    vec_reserve(&slice.set.paths, paths->paths.count);
    vec_foreach (old, &paths->paths) {
        struct path path = *old;
        path.context = convert_context(&slicer, old->context, misses_function(&slicer, old));
        if (old->depth && collected->graph.order != wanted->graph.order)
            path.sites = reversed_chain(&slice.chains, old);
        vec_push(&slice.set.paths, path);
    }
    return slice;
}

void path_slice_free(struct path_slice *slice)
{
    vec_free(&slice->set.paths);
    vec_free(&slice->set.sampled_frames);
    intern_free(&slice->set.contexts);
    arena_free(&slice->chains);
}
