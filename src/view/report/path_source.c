/* Each worker turns a stretch of the rows into a set of its own, and the sets are then joined in their order. */
#include "view/report/path_source.h"

#include "base/intern_join.h"
#include "base/parallel.h"
#include "view/report/trim.h"

enum {
    PATH_HEAD_WORDS = 2, /* a path is told apart by its context, its leaf and then its chain */
    FEWEST_ROWS_IN_PART = 2048,
    MOST_FRAMES_PER_ROW = 16, /* in a part, which has tables of all frames */
    LOOK_AHEAD = 4
};

struct part {
    struct path_set set;
    const uint32_t *new_sites; /* by the part's own numbers */
    char apart_from_the_next[64];
};

struct making {
    const struct path_source *source;
    const struct report_plan *plan;
    uint32_t *contexts; /* by situation */
    struct part *parts;
    size_t part_count;
};

static bool needs_debug_information(const struct report_plan *plan, const struct table *table)
{
    if (plan->order.traits & KEY_NEEDS_LINES)
        return true;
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

static void add_frames(struct path_set *set, const struct table *table, const struct row *row,
                       struct sampled_frame sampled)
{
    vec_push(&set->sampled_frames, sampled);
    AUTO_VEC python_caller_list callers = {0};
    python_callers_of_row(set->sites.profile, table, row, &callers);
    vec_foreach (caller, &callers) {
        sampled.frame = caller->frame;
        sampled.role = caller->role;
        vec_push(&set->sampled_frames, sampled);
    }
}

static void add_row(const struct making *making, struct path_set *set, const struct row *row, struct trimmer *trimmer,
                    struct site_list *words)
{
    const struct table *table = &making->source->table;
    uint64_t key = *(const uint64_t *)row->key;
    const struct situation *situation = making->source->situations.values.items[key >> 32].bytes;
    const struct frame *leaf = table->frames.items[(uint32_t)key];
    struct amount amount = {row->weight, row->samples};
    struct path path = {.leaf = site_of_leaf(&set->sites, leaf), .context = making->contexts[key >> 32]};
    words->ids.count = 0;
    vec_push(&words->ids, path.context);
    vec_push(&words->ids, path.leaf);
    if (!situation->context.is_hidden)
        trimmer_add_sites(trimmer, table, row, situation->space, &path.leaf, words);
    words->ids.items[PATH_HEAD_WORDS - 1] = path.leaf;
    path.depth = (uint32_t)words->ids.count - PATH_HEAD_WORDS;
    if (making->plan->graph.order == ORDER_CALLER)
        reverse(words->ids.items + PATH_HEAD_WORDS, path.depth);

    uint32_t id = intern(&set->distinct_paths, words->ids.items, words->ids.count * sizeof(uint32_t));
    if (id == set->paths.count) {
        path.sites = (const uint32_t *)set->distinct_paths.values.items[id].bytes + PATH_HEAD_WORDS;
        vec_push(&set->paths, path);
    }
    amount_add(&set->paths.items[id].amount, amount);
    if (making->plan->retention != RETAIN_NOTHING)
        add_frames(set, table, row, (struct sampled_frame){leaf, path.context, id + 1, amount});
}

/* A row tells where its key is, and that where its leaf is. */
static inline void prefetch_ahead(const struct table *table, size_t index)
{
    table_prefetch_ahead(table, &table->rows.items[index]);
    const uint64_t *key = table->rows.items[min_u64(index + LOOK_AHEAD, table->rows.count - 1)].key;
    prefetch(table->frames.items[(uint32_t)*key]);
}

static void make_part(void *context, UNUSED unsigned worker, size_t part)
{
    const struct making *making = context;
    const struct table *table = &making->source->table;
    struct path_set *set = &making->parts[part].set;
    CLEANUP(trimmer_free) struct trimmer trimmer = {making->plan, &set->sites};
    struct site_list words = {0};
    size_t end = parallel_part_start(table->rows.count, making->part_count, part + 1);
    for (size_t i = parallel_part_start(table->rows.count, making->part_count, part); i < end; i++) {
        prefetch_ahead(table, i);
        add_row(making, set, &table->rows.items[i], &trimmer, &words);
    }
    set->cut_samples = trimmer.cut_samples;
    vec_free(&words.ids);
}

static void renumber_sites(struct path *path, const uint32_t *new_sites)
{
    uint32_t *leaf_and_chain = (uint32_t *)path->sites - 1;
    for (uint32_t i = 0; i <= path->depth; i++)
        leaf_and_chain[i] = new_sites[leaf_and_chain[i]];
    path->leaf = *leaf_and_chain;
}

/* The first part keeps its numbers, so all workers share the paths of the others. */
static void renumber_share(void *context, UNUSED unsigned worker, size_t share)
{
    const struct making *making = context;
    for (const struct part *part = making->parts + 1; part < making->parts + making->part_count; part++) {
        size_t count = part->set.paths.count, end = parallel_part_start(count, making->part_count, share + 1);
        for (size_t i = parallel_part_start(count, making->part_count, share); i < end; i++)
            renumber_sites(&part->set.paths.items[i], part->new_sites);
    }
}

static void join_sites(struct making *making, unsigned workers)
{
    struct intern_table *tables[MAX_WORKERS];
    size_t starts[MAX_WORKERS];
    for (size_t i = 0, start = 0; i < making->part_count; start += tables[i++]->values.count) {
        tables[i] = &making->parts[i].set.sites.sites;
        starts[i] = start;
    }
    AUTO_FREE uint32_t *numbers = intern_join(workers, tables, making->part_count);
    for (size_t i = 0; i < making->part_count; i++)
        making->parts[i].new_sites = numbers + starts[i];
    parallel_for(workers, making->part_count, renumber_share, making);
}

static void take_paths(struct path_set *joined, const struct path_set *part, const uint32_t *numbers)
{
    for (size_t i = 0; i < part->paths.count; i++) {
        if (numbers[i] == joined->paths.count)
            vec_push(&joined->paths, part->paths.items[i]);
        else
            amount_add(&joined->paths.items[numbers[i]].amount, part->paths.items[i].amount);
    }
    vec_foreach (sampled, &part->sampled_frames) {
        sampled->path_plus_one = numbers[sampled->path_plus_one - 1] + 1;
        vec_push(&joined->sampled_frames, *sampled);
    }
    joined->cut_samples += part->cut_samples;
}

/* The first part gets them all. */
static void join_paths(const struct making *making, unsigned workers)
{
    struct intern_table *tables[MAX_WORKERS];
    for (size_t i = 0; i < making->part_count; i++)
        tables[i] = &making->parts[i].set.distinct_paths;
    AUTO_FREE uint32_t *numbers = intern_join(workers, tables, making->part_count);
    struct path_set *joined = &making->parts->set;
    for (size_t i = 1, start = joined->paths.count; i < making->part_count; i++) {
        struct path_set *part = &making->parts[i].set;
        take_paths(joined, part, numbers + start);
        start += part->paths.count;
        path_set_free(part);
    }
}

void path_source_make_paths(struct path_set *set, struct profile *profile, const struct report_plan *plan)
{
    struct path_source *source = set->source;
    profile_name_frames(profile, needs_debug_information(plan, &source->table));

    struct intern_table distinct_contexts = {0};
    AUTO_FREE uint32_t *contexts = xcalloc(source->situations.values.count, sizeof *contexts);
    for (size_t i = 0; i < source->situations.values.count; i++) {
        const struct situation *situation = source->situations.values.items[i].bytes;
        contexts[i] = intern(&distinct_contexts, &situation->context, source->context_size);
    }

    unsigned workers = profile_workers(profile);
    size_t fewest_rows = max_u64(FEWEST_ROWS_IN_PART, source->table.frames.count / MOST_FRAMES_PER_ROW);
    size_t part_count = parallel_parts(workers, source->table.rows.count, fewest_rows);
    AUTO_FREE struct part *parts = xcalloc(part_count, sizeof *parts);
    for (size_t i = 0; i < part_count; i++)
        parts[i].set.sites = (struct site_table){profile, plan->graph.grain, plan->order.traits & KEY_NEEDS_FRAMES};
    struct making making = {source, plan, contexts, parts, part_count};
    parallel_for(workers, part_count, make_part, &making);
    if (part_count > 1) {
        join_sites(&making, workers);
        join_paths(&making, workers);
    }
    *set = parts->set;
    set->source = source;
    set->contexts = distinct_contexts;
    site_table_label(&set->sites);
}
