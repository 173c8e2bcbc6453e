#include "view/report/slice.h"

#define NOT_CAPTURED SIZE_MAX

struct slicer {
    const struct path_set *paths;
    const struct narrowing *narrowing;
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

bool plan_serves(const struct report_plan *collected, const struct report_plan *wanted)
{
    for (size_t i = 0; i < wanted->order.count; i++)
        if (wanted->order.keys[i]->capture && find_capture(collected, wanted->order.keys[i]) == NOT_CAPTURED)
            return false;
    return !(wanted->order.traits & ~collected->order.traits & KEY_NEEDS_FRAMES) &&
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

static uint32_t convert_context(const struct slicer *slicer, const struct path *path, bool is_hidden)
{
    uint32_t *known = &slicer->contexts_plus_one[2 * (size_t)path->context + is_hidden];
    if (*known)
        return *known - 1;
    const struct context *old = path_context(slicer->paths, path);
    struct context context = {old->event, old->is_hidden || is_hidden || hides_thread(slicer, old), old->last_comm};
    for (size_t i = 0; i < slicer->capture_count; i++)
        context.captured[i] = old->captured[slicer->sources[i]];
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

struct path_slice path_slice_make(const struct path_set *paths, const struct report_plan *collected,
                                  const struct report_plan *wanted, const struct narrowing *narrowing)
{
    struct path_slice slice = {{.sites = paths->sites, .cut_samples = paths->cut_samples}};
    AUTO_FREE uint32_t *contexts = xcalloc(2 * paths->contexts.values.count + 1, sizeof *contexts);
    AUTO_FREE bool *is_wanted_site = find_sites(&paths->sites, narrowing->function);
    struct slicer slicer = {
        paths,
        narrowing,
        &slice,
        .comm_source = find_named_capture(collected, "comm"),
        .tid_source = min_u64(find_named_capture(collected, "pid"), find_named_capture(collected, "tid")),
        .contexts_plus_one = contexts,
        .is_wanted_site = is_wanted_site,
    };
    for (size_t i = 0; i < wanted->order.count; i++)
        if (wanted->order.keys[i]->capture)
            slicer.sources[slicer.capture_count++] = find_capture(collected, wanted->order.keys[i]);

    vec_reserve(&slice.set.paths, paths->paths.count);
    vec_foreach (old, &paths->paths) {
        struct path path = *old;
        path.context = convert_context(&slicer, old, misses_function(&slicer, old));
        if (old->depth && collected->graph.order != wanted->graph.order)
            path.sites = reversed_chain(&slice.chains, old);
        vec_push(&slice.set.paths, path);
    }
    return slice;
}

void path_slice_free(struct path_slice *slice)
{
    vec_free(&slice->set.paths);
    intern_free(&slice->set.contexts);
    arena_free(&slice->chains);
}
