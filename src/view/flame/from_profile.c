#include "view/flame/from_profile.h"

#include "base/parallel.h"
#include "perfdata/marks.h"
#include "profile/aggregate.h"
#include "view/diff/slice.h"
#include "view/flame/label.h"

struct key {
    struct quality_key sampled;
    const char *comm;
    uint64_t slice; /* 0 unless the tree keeps portions */
};

/* A run of labels: the function of a frame, then those inlined into it. */
struct span {
    uint32_t first, count;
};

struct builder {
    struct flame_tree *tree;
    struct profile *profile;
    const struct table *table;
    struct span *span_by_frame;
    struct flame_labeller labeller;
    VEC(struct flame_label) labels;

    /* A stack mostly starts as the last one did. */
    const struct row *last_row;
    VEC(uint32_t) last_nodes; /* of its thread, and then of each frame from the root */
};

struct sieve {
    const struct filter *filter;
    struct profile *profile;
};

static bool accepts(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct sieve *sieve = context;
    return filter_accepts(sieve->filter, sieve->profile, sample);
}

/* The context is the profile if slices of time are to be kept apart, and otherwise NULL. */
static void classify(void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    struct key key = {quality_key_of(sample), sample->thread.comm, context ? slice_of_sample(context, sample) : 0};
    tally_add(tally, &key, sample->fields.period);
}

static struct span label_frame(struct builder *builder, const struct frame *frame)
{
    const struct frame_scopes *scopes = frame_scopes(builder->profile, frame);
    struct span span = {(uint32_t)builder->labels.count, (uint32_t)scopes->count};
    for (size_t i = scopes->count; i-- > 0;) {
        const struct function *function = scopes->items[i].function;
        vec_push(&builder->labels,
                 flame_label_code(&builder->labeller, frame->module, function, frame->cpumode, scopes->items[i].line));
    }
    return span;
}

/* A frame tells where its scopes are, and they where its function is. */
static void label_frames(struct builder *builder)
{
    const size_t step = 8, count = builder->table->frames.count;
    const struct frame *const *frames = builder->table->frames.items;
    vec_reserve(&builder->labels, count + 1);
    for (size_t id = 0; id < count; id++) {
        if (id + 2 * step < count) {
            prefetch(frame_scopes(builder->profile, frames[id + 2 * step]));
            prefetch(frame_scopes(builder->profile, frames[id + step])->items[0].function);
        }
        builder->span_by_frame[id] = label_frame(builder, frames[id]);
    }
}

/* The node of the frame's innermost function. */
static uint32_t descend(struct builder *builder, uint32_t node, uint32_t frame_id)
{
    const struct span *span = &builder->span_by_frame[frame_id];
    for (uint32_t i = span->first; i < span->first + span->count; i++)
        node = flame_tree_child(builder->tree, node, builder->labels.items[i].name, builder->labels.items[i].kind);
    return node;
}

/* How many of the last row's nodes the row shares. */
static uint32_t count_shared_nodes(const struct row *last, const struct row *row)
{
    if (!last || ((const struct key *)last->key)->comm != ((const struct key *)row->key)->comm)
        return 0;
    uint32_t shared = 0, limit = (uint32_t)min_u64(last->depth, row->depth);
    while (shared < limit && last->stack[last->depth - 1 - shared] == row->stack[row->depth - 1 - shared])
        shared++;
    return shared + 1;
}

static uint32_t node_of_row(struct builder *builder, const struct row *row)
{
    const struct key *key = row->key;
    vec_reserve(&builder->last_nodes, (size_t)row->depth + 1);
    uint32_t *nodes = builder->last_nodes.items;
    uint32_t known = count_shared_nodes(builder->last_row, row);
    builder->last_row = row;
    if (!known) {
        struct flame_label thread = flame_label_thread(&builder->labeller, key->comm);
        nodes[known++] = flame_tree_child(builder->tree, FLAME_ROOT, thread.name, thread.kind);
    }
    for (; known <= row->depth; known++)
        nodes[known] = descend(builder, nodes[known - 1], row->stack[row->depth - known]);
    return key->sampled.leaf ? descend(builder, nodes[0], key->sampled.leaf->id) : nodes[row->depth];
}

static void add_row(struct builder *builder, const struct row *row)
{
    const struct key *key = row->key;
    uint32_t node = node_of_row(builder, row);
    if (flame_event_is(key->sampled.event->name, WAITING_EVENT_NAME)) {
        const struct frame *leaf = key->sampled.leaf ? key->sampled.leaf : builder->table->frames.items[row->stack[0]];
        node = flame_label_wait(&builder->labeller, node, leaf->module);
    }
    flame_tree_add(builder->tree, node, row->weight);
    builder->tree->measure.samples += row->samples;
    if (builder->tree->keeps_portions)
        vec_push(&builder->tree->portions, portion_in_slice(key->slice, node, row->weight, row->samples));
}

static void add_rows(struct flame_tree *tree, struct profile *profile, const struct table *table,
                     struct flame_choice choice)
{
    AUTO_FREE struct span *spans = xcalloc(table->frames.count, sizeof *spans);
    struct builder builder = {tree, profile, table, spans, {tree}};
    label_frames(&builder);
    vec_foreach (row, &table->rows) {
        table_prefetch_ahead(table, row);
        if (flame_choice_has(choice, ((const struct key *)row->key)->sampled.event->index))
            add_row(&builder, row);
    }
    vec_free(&builder.last_nodes);
    vec_free(&builder.labels);
    flame_labeller_free(&builder.labeller);
}

static struct error *choose_event(const struct recording *recording, const struct table *table,
                                  const struct flame_source *source, struct flame_choice *choice)
{
    AUTO_FREE const char **names = xcalloc(recording->events.count, sizeof *names);
    size_t named = 0;
    for (size_t i = 0; i < table->rows.count && named < recording->events.count; i++) {
        const struct event *event = ((const struct key *)table->rows.items[i].key)->sampled.event;
        named += !names[event->index];
        names[event->index] = event->name;
    }
    return flame_choose_event(source, names, recording->events.count, choice);
}

bool flame_event_counts_time(const struct event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (flame_event_is_time(event->name))
        return true;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool has_samples(const struct profile *profile)
{
    vec_foreach (event, &profile_recording(profile)->events)
        if (profile_event_totals(profile, *event).samples)
            return true;
    return false;
}

struct error *flame_sum_stacks(struct profile *profile, const struct filter *filter, struct aggregation aggregation,
                               struct table *table)
{
    TRY(filter_check(filter, profile));
    struct sieve sieve = {filter, profile};
    aggregation.selection = (struct selection){.with_stacks = true,
                                               .marks_every_stack = true,
                                               .accept = filter_is_empty(filter) ? NULL : accepts,
                                               .accept_context = &sieve};
    TRY(profile_aggregate(profile, &aggregation, table));
    bool is_all_refused = !table->rows.count && aggregation.selection.accept && has_samples(profile);
    return is_all_refused ? filter_explain_no_match(filter) : NULL;
}

struct chores {
    struct flame_tree *tree;
    struct quality *quality;
    struct profile *profile;
    const struct table *table;
    struct flame_choice choice;
    const struct event *judged;
};

static void do_chore(void *context, UNUSED unsigned worker, size_t chore)
{
    const struct chores *chores = context;
    if (chore)
        quality_of_table(chores->quality, chores->profile, chores->table, chores->judged);
    else
        add_rows(chores->tree, chores->profile, chores->table, chores->choice);
}

struct error *flame_from_profile(struct flame_tree *tree, struct profile *profile, const struct flame_source *source,
                                 struct quality *quality)
{
    struct aggregation aggregation = {.key_size = sizeof(struct key),
                                      .classify = classify,
                                      .context = tree->keeps_portions ? profile : NULL,
                                      .is_by_code = !tree->keeps_portions};
    CLEANUP(table_free) struct table table = {0};
    TRY(flame_sum_stacks(profile, source->filter, aggregation, &table));
    if (!table.rows.count) {
        quality_of_table(quality, profile, &table, NULL);
        return NULL;
    }

    struct flame_choice choice;
    TRY(choose_event(profile_recording(profile), &table, source, &choice));
    const struct event *event = profile_recording(profile)->events.items[choice.event];
    bool is_wall_clock = flame_choice_is_wall_clock(choice);
    tree->measure.event = is_wall_clock ? WALL_CLOCK_NAME : intern_string(&tree->names, event->name);
    tree->measure.is_time = flame_event_counts_time(event);
    profile_name_frames(profile, true);
    struct chores chores = {tree, quality, profile, &table, choice, is_wall_clock ? NULL : event};
    parallel_for(profile_workers(profile), 2, do_chore, &chores);
    return NULL;
}
