#include "view/flame/from_profile.h"

#include "base/output.h"
#include "base/text.h"
#include "profile/aggregate.h"

struct key {
    struct quality_key sampled;
    const char *comm;
};

struct label {
    uint32_t name;
    enum flame_kind kind;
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
    VEC(struct label) labels;
    struct map name_by_function; /* plus one */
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

static void classify(UNUSED void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    struct key key = {quality_key_of(sample), sample->thread.comm};
    tally_add(tally, &key, sample->fields.period);
}

static uint32_t name_of(struct flame_tree *tree, const char *text)
{
    const char *name = *text ? text : "[unknown]";
    return flame_tree_name(tree, name, strlen(name));
}

static enum flame_kind kind_of(const struct frame *frame, const struct scope *scope, bool is_inlined)
{
    if (frame_is_truncation(frame))
        return FLAME_TRUNCATED;
    if (frame->cpumode == PERF_RECORD_MISC_KERNEL || frame->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
        return FLAME_KERNEL;
    if (!scope->function)
        return FLAME_UNNAMED;
    if (frame->module && frame->module->kind == MODULE_ANONYMOUS)
        return FLAME_JIT;
    return is_inlined ? FLAME_INLINED : FLAME_NATIVE;
}

static uint32_t name_of_function(struct builder *builder, const struct function *function)
{
    uint64_t known = map_get(&builder->name_by_function, function->id).number;
    if (known)
        return (uint32_t)(known - 1);
    bool is_native = function->module && function->module->kind == MODULE_FILE && *function->name;
    uint32_t name =
        is_native ? flame_tree_function(builder->tree, function->name) : name_of(builder->tree, function->name);
    map_set_number(&builder->name_by_function, function->id, (uint64_t)name + 1);
    return name;
}

static uint32_t name_of_scope(struct builder *builder, const struct frame *frame, const struct scope *scope)
{
    if (scope->function)
        return name_of_function(builder, scope->function);
    const char *module = frame->module ? frame->module->name : "[unknown]";
    AUTO_FREE char *bracketed = xasprintf(module[0] == '[' ? "%s" : "[%s]", module);
    return name_of(builder->tree, bracketed);
}

static struct span label_frame(struct builder *builder, const struct frame *frame)
{
    const struct frame_scopes *scopes = frame_scopes(builder->profile, frame);
    struct span span = {(uint32_t)builder->labels.count, (uint32_t)scopes->count};
    for (size_t i = scopes->count; i-- > 0;) {
        const struct scope *scope = &scopes->items[i];
        struct label label = {name_of_scope(builder, frame, scope), kind_of(frame, scope, i + 1 < scopes->count)};
        vec_push(&builder->labels, label);
    }
    return span;
}

/* The node of the frame's innermost function. */
static uint32_t descend(struct builder *builder, uint32_t node, uint32_t frame_id)
{
    struct span *span = &builder->span_by_frame[frame_id];
    if (!span->count)
        *span = label_frame(builder, builder->table->frames.items[frame_id]);
    for (uint32_t i = span->first; i < span->first + span->count; i++)
        node = flame_tree_child(builder->tree, node, builder->labels.items[i].name, builder->labels.items[i].kind);
    return node;
}

static void add_row(struct builder *builder, const struct row *row)
{
    const struct key *key = row->key;
    uint32_t node = flame_tree_child(builder->tree, FLAME_ROOT, name_of(builder->tree, key->comm), FLAME_THREAD);
    if (key->sampled.leaf)
        node = descend(builder, node, key->sampled.leaf->id);
    for (uint32_t i = row->depth; i-- > 0;)
        node = descend(builder, node, row->stack[i]);
    flame_tree_add(builder->tree, node, row->weight);
    builder->tree->measure.samples += row->samples;
}

static void add_rows(struct flame_tree *tree, struct profile *profile, const struct table *table,
                     const struct event *event)
{
    AUTO_FREE struct span *spans = xcalloc(table->frames.count, sizeof *spans);
    struct builder builder = {tree, profile, table, spans};
    vec_reserve(&builder.labels, table->frames.count + 1);
    vec_foreach (row, &table->rows)
        if (((const struct key *)row->key)->sampled.event == event)
            add_row(&builder, row);
    vec_free(&builder.labels);
    map_free(&builder.name_by_function);
}

static struct error *choose_event(const struct recording *recording, const struct table *table,
                                  const struct flame_source *source, const struct event **chosen)
{
    AUTO_FREE const char **names = xcalloc(recording->events.count, sizeof *names);
    vec_foreach (row, &table->rows) {
        const struct event *event = ((const struct key *)row->key)->sampled.event;
        names[event->index] = event->name;
    }
    size_t index;
    TRY(flame_choose_event(source, names, recording->events.count, &index));
    *chosen = recording->events.items[index];
    return NULL;
}

static bool counts_time(const struct perf_event_attr *attr)
{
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

struct error *flame_from_profile(struct flame_tree *tree, struct profile *profile, const struct flame_source *source,
                                 struct quality *quality)
{
    TRY(filter_check(source->filter, profile));
    struct sieve sieve = {source->filter, profile};
    struct selection selection = {.with_stacks = true,
                                  .marks_every_stack = true,
                                  .accept = filter_is_empty(source->filter) ? NULL : accepts,
                                  .accept_context = &sieve};
    struct aggregation aggregation = {selection, sizeof(struct key), classify};
    CLEANUP(table_free) struct table table = {0};
    TRY(profile_aggregate(profile, &aggregation, &table));
    if (!table.rows.count) {
        quality_of_table(quality, profile, &table, NULL);
        return selection.accept && has_samples(profile) ? error_new("no sample matches the filters") : NULL;
    }

    const struct event *event;
    TRY(choose_event(profile_recording(profile), &table, source, &event));
    tree->measure.event = intern_string(&tree->names, event->name);
    tree->measure.is_time = counts_time(&event->attr);
    profile_name_frames(profile, true);
    add_rows(tree, profile, &table, event);
    quality_of_table(quality, profile, &table, event);
    return NULL;
}
