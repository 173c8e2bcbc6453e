#include "view/report/paths.h"

#include "base/parallel.h"
#include "perfdata/format.h"
#include "view/report/path_source.h"

/* All that the captures of steady keys depend on. */
struct runner {
    const char *comm;
    uint64_t cgroup;
    uint32_t pid, tid, cpu;
    bool is_known;
};

struct situation_cache {
    struct runner runner;
    struct observation observation;
    uint32_t last_number;
    struct intern_table seen;
    VEC(uint32_t) numbers; /* by the order of `seen` */
    struct situation last; /* its unused end keeps the next worker off these cache lines */
};

static void path_source_free(struct path_source *source)
{
    table_free(&source->table);
    intern_free(&source->situations);
    free(source);
}

struct collector {
    struct profile *profile;
    const struct report_plan *plan;
    bool is_filtered, has_unsteady_keys;
    size_t capture_count;
    const struct sort_key *capturing_keys[MAX_SORT_KEYS];

    pthread_mutex_t lock;
    struct path_source *source;
    struct situation_cache *caches; /* by worker */
};

static void collector_free(struct collector *collector)
{
    for (unsigned i = 0; i < profile_workers(collector->profile); i++) {
        intern_free(&collector->caches[i].seen);
        vec_free(&collector->caches[i].numbers);
    }
    free(collector->caches);
}

static bool accept_sample(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct collector *collector = context;
    return filter_accepts_moment(collector->plan->filter, collector->profile, sample) &&
           (!collector->plan->hides_unresolved || frame_function(collector->profile, sample->leaf));
}

static bool accepts_branch(const struct collector *collector, const struct sample *sample, const packed_u64 *branch)
{
    return !collector->plan->hides_unresolved ||
           (frame_function(collector->profile, sample_frame_at(sample, branch[0])) &&
            frame_function(collector->profile, sample_frame_at(sample, branch[1])));
}

static uint32_t number_situation(struct collector *collector, struct situation_cache *cache)
{
    size_t size = offsetof(struct situation, context) + collector->source->context_size;
    uint32_t seen = intern(&cache->seen, &cache->last, size);
    if (seen == cache->numbers.count) {
        SCOPED_LOCK(&collector->lock);
        vec_push(&cache->numbers, intern(&collector->source->situations, &cache->last, size));
    }
    return cache->numbers.items[seen];
}

static inline bool is_sample_hidden(const struct collector *collector, const struct sample *sample)
{
    const struct filter *filter = collector->plan->filter;
    return is_guest_mode(sample->fields.cpumode) ||
           (collector->is_filtered &&
            !(filter_accepts_thread(filter, sample) && filter_accepts_socket(filter, collector->profile, sample)));
}

/* These two tell whether it has changed. */

static inline bool update_runner(struct runner *last, const struct sample *sample)
{
    struct runner now = {sample->thread.comm,          sample->fields.cgroup,        (uint32_t)sample->fields.pid,
                         (uint32_t)sample->fields.tid, (uint32_t)sample->fields.cpu, true};
    if (last->is_known && last->comm == now.comm && last->cgroup == now.cgroup && last->pid == now.pid &&
        last->tid == now.tid && last->cpu == now.cpu)
        return false;
    *last = now;
    return true;
}

static inline bool update_situation(const struct collector *collector, struct situation_cache *cache)
{
    struct observation *observation = &cache->observation;
    struct situation *situation = &cache->last;
    const struct sample *sample = observation->sample;
    const struct space *space = !sample->depth          ? NULL
                                : sample->has_left_code ? sample->thread.space
                                                        : sample->thread.code;
    const char *last_comm = sample->thread.last_comm ? sample->thread.last_comm : sample->thread.comm;
    bool is_hidden = is_sample_hidden(collector, sample);

    struct context *context = &situation->context;
    bool has_changed = situation->space != space || context->last_comm != last_comm ||
                       context->event != sample->event->index || context->is_hidden != is_hidden;
    situation->space = space;
    context->last_comm = last_comm;
    context->event = sample->event->index;
    context->is_hidden = is_hidden;
    if (!collector->has_unsteady_keys && !update_runner(&cache->runner, sample))
        return has_changed;
    for (size_t i = 0; i < collector->capture_count; i++) {
        observation->key = collector->capturing_keys[i];
        struct key_value captured = observation->key->capture(observation);
        has_changed |= !key_value_equals(captured, context->captured[i]);
        context->captured[i] = captured;
    }
    return has_changed;
}

static inline uint64_t row_key(struct collector *collector, unsigned worker, const struct sample *sample,
                               const packed_u64 *branch, uint32_t leaf_id)
{
    struct situation_cache *cache = &collector->caches[worker];
    cache->observation.sample = sample;
    cache->observation.branch = branch;
    if (update_situation(collector, cache))
        cache->last_number = number_situation(collector, cache);
    return (uint64_t)cache->last_number << 32 | leaf_id;
}

static void count_sample(void *context, unsigned worker, const struct sample *sample, struct tally *tally)
{
    const struct collector *collector = context;
    uint64_t key = row_key(context, worker, sample, NULL, sample->leaf_id);
    bool is_by_cost = collector->plan->order.options.is_memory_mode;
    tally_add(tally, &key, is_by_cost ? max_u64(sample->fields.weight, 1) : sample->fields.period);
}

static void count_branches(void *context, unsigned worker, const struct sample *sample, struct tally *tally)
{
    for (size_t i = 0; i < sample->fields.branch_count; i++) {
        const packed_u64 *branch = sample->fields.branches + i * BRANCH_WORDS;
        if (!accepts_branch(context, sample, branch))
            continue;
        uint64_t key = row_key(context, worker, sample, branch, sample_frame_at(sample, branch[1])->id);
        tally_add(tally, &key, 1);
    }
}

static bool is_by_code(const struct collector *collector)
{
    for (size_t i = 0; i < collector->capture_count; i++)
        if (!text_equals(collector->capturing_keys[i]->name, "comm"))
            return false;
    return !collector->plan->counts_branches && !collector->plan->order.options.is_memory_mode;
}

struct error *path_set_collect(struct path_set *set, struct profile *profile, const struct report_plan *plan)
{
    CLEANUP(collector_free)
    struct collector collector = {profile, plan, !filter_is_empty(plan->filter), .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < plan->order.count; i++)
        if (plan->order.keys[i]->capture)
            collector.capturing_keys[collector.capture_count++] = plan->order.keys[i];
    for (size_t i = 0; i < collector.capture_count; i++)
        collector.has_unsteady_keys |= !(collector.capturing_keys[i]->traits & KEY_IS_STEADY);
    collector.source = set->source = xcalloc(1, sizeof *set->source);
    set->source->context_size = offsetof(struct context, captured) + collector.capture_count * sizeof(struct key_value);
    collector.caches = xcalloc(profile_workers(profile), sizeof *collector.caches);
    for (unsigned i = 0; i < profile_workers(profile); i++)
        collector.caches[i].observation = (struct observation){
            .order = &plan->order, .worker = i, .callers_come_first = plan->graph.order == ORDER_CALLER};

    struct aggregation aggregation = {
        .selection = {.with_stacks = plan_needs_stacks(plan),
                      .with_guests = true,
                      .accept = collector.is_filtered || plan->hides_unresolved ? accept_sample : NULL,
                      .accept_context = &collector},
        .key_size = sizeof(uint64_t),
        .classify = plan->counts_branches ? count_branches : count_sample,
        .context = &collector,
        .is_by_code = is_by_code(&collector),
    };
    TRY(profile_aggregate(profile, &aggregation, &set->source->table));
    path_source_make_paths(set, profile, plan);
    if (plan->retention != RETAIN_ROWS)
        path_source_free(TAKE(set->source));
    return NULL;
}

void path_set_refine(struct path_set *set, struct report_plan *plan, unsigned traits)
{
    struct profile *profile = set->sites.profile;
    struct path_source *source = TAKE(set->source);
    path_set_free(set);
    *set = (struct path_set){.source = source};
    plan->order.traits |= traits & (KEY_NEEDS_FRAMES | KEY_NEEDS_LINES);
    path_source_make_paths(set, profile, plan);
}

void path_set_free(struct path_set *set)
{
    if (set->source)
        path_source_free(TAKE(set->source));
    vec_free(&set->paths);
    vec_free(&set->sampled_frames);
    site_table_free(&set->sites);
    intern_free(&set->contexts);
    intern_free(&set->distinct_paths);
}
