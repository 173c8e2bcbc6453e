#include "view/report/paths.h"

#include "profile/aggregate.h"

enum {
    BRANCH_WORDS = 3,
    PATH_HEAD_WORDS = 2 /* a path is told apart by its context, its leaf and then its chain */
};

struct row_key {
    const struct frame *leaf;
    const struct space *space; /* of a sample with a stack */
    struct context context;
};
_Static_assert(sizeof(struct row_key) <= MAX_KEY_SIZE, "a row's key fits the aggregation");

struct collector {
    struct profile *profile;
    const struct report_plan *plan;
    bool is_filtered;
    size_t capture_count;
    union map_value (*captures[MAX_SORT_KEYS])(const struct observation *observation);
};

static size_t context_size(const struct collector *collector)
{
    return offsetof(struct context, captured) + collector->capture_count * sizeof(union map_value);
}

static bool accept_moment(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct collector *collector = context;
    return filter_accepts_moment(collector->plan->filter, collector->profile, sample);
}

static inline void count_observation(const struct collector *collector, struct observation observation,
                                     const struct frame *leaf, uint64_t weight, struct tally *tally)
{
    const struct sample *sample = observation.sample;
    struct row_key key; /* not zeroed, since only its start is used */
    key.leaf = leaf;
    key.space = sample->depth ? sample->thread.space : NULL;
    key.context.event = sample->event->index;
    key.context.is_hidden = collector->is_filtered && !filter_accepts_thread(collector->plan->filter, sample);
    key.context.last_comm = sample->thread.last_comm ? sample->thread.last_comm : sample->thread.comm;
    for (size_t i = 0; i < collector->capture_count; i++)
        key.context.captured[i] = collector->captures[i](&observation);
    tally_add(tally, &key, weight);
}

static void count_sample(void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    count_observation(context, (struct observation){sample}, sample->leaf, sample->fields.period, tally);
}

static void count_branches(void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    for (size_t i = 0; i < sample->fields.branch_count; i++) {
        const packed_u64 *branch = sample->fields.branches + i * BRANCH_WORDS;
        count_observation(context, (struct observation){sample, branch}, sample_frame_at(sample, branch[1]), 1, tally);
    }
}

static uint32_t first_inlined_frame(const struct report_plan *plan, const struct row *row)
{
    if (plan->inlining == INLINE_WHERE_UNWOUND)
        return row->unwound_from;
    return plan->inlining == INLINE_EVERYWHERE ? 0 : row->depth;
}

static bool needs_debug_information(const struct report_plan *plan, const struct table *table)
{
    vec_foreach (row, &table->rows)
        if (row->depth && (plan->graph.grain != GRAIN_FUNCTION || first_inlined_frame(plan, row) < row->depth))
            return true;
    return false;
}

static void reverse(uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
}

static void add_row(struct path_set *set, const struct collector *collector, const struct table *table,
                    const struct row *row, struct site_list *words)
{
    const struct row_key *key = row->key;
    struct path path = {
        .leaf = site_of_leaf(&set->sites, key->leaf),
        .context = intern(&set->contexts, &key->context, context_size(collector)),
    };
    words->ids.count = 0;
    vec_push(&words->ids, path.context);
    vec_push(&words->ids, path.leaf);
    if (!key->context.is_hidden)
        sites_of_stack(&set->sites, table->frames.items, row->stack, row->depth,
                       first_inlined_frame(collector->plan, row), key->space, words);
    path.depth = (uint32_t)words->ids.count - PATH_HEAD_WORDS;
    if (collector->plan->graph.order == ORDER_CALLER)
        reverse(words->ids.items + PATH_HEAD_WORDS, path.depth);

    uint32_t id = intern(&set->distinct_paths, words->ids.items, words->ids.count * sizeof(uint32_t));
    if (id == set->paths.count) {
        path.sites = (const uint32_t *)set->distinct_paths.values.items[id].bytes + PATH_HEAD_WORDS;
        vec_push(&set->paths, path);
    }
    amount_add(&set->paths.items[id].amount, (struct amount){row->weight, row->samples});
}

struct error *path_set_collect(struct path_set *set, struct profile *profile, const struct report_plan *plan)
{
    struct collector collector = {profile, plan, .is_filtered = !filter_is_empty(plan->filter)};
    for (size_t i = 0; i < plan->order.count; i++)
        if (plan->order.keys[i]->capture)
            collector.captures[collector.capture_count++] = plan->order.keys[i]->capture;

    struct aggregation aggregation = {
        .selection = {plan_needs_stacks(plan), plan->max_depth, collector.is_filtered ? accept_moment : NULL,
                      &collector},
        .key_size = offsetof(struct row_key, context) + context_size(&collector),
        .classify = plan->counts_branches ? count_branches : count_sample,
        .context = &collector,
    };
    CLEANUP(table_free) struct table table = {0};
    TRY(profile_aggregate(profile, &aggregation, &table));
    profile_name_frames(profile, needs_debug_information(plan, &table));

    set->sites = (struct site_table){profile, plan->graph.grain};
    struct site_list words = {0};
    vec_foreach (row, &table.rows)
        add_row(set, &collector, &table, row, &words);
    vec_free(&words.ids);
    return NULL;
}

void path_set_free(struct path_set *set)
{
    vec_free(&set->paths);
    site_table_free(&set->sites);
    intern_free(&set->contexts);
    intern_free(&set->distinct_paths);
}
