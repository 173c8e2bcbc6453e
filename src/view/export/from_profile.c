#include "view/export/from_profile.h"

#include "base/parallel.h"
#include "perfdata/features.h"
#include "perfdata/marks.h"
#include "view/flame/from_profile.h"
#include "view/flame/label.h"

struct key {
    struct quality_key sampled;
    const char *comm;
    int32_t pid, tid;
};

/* A sample, and the hash of its row's key and stack. */
struct sighting {
    uint64_t time, weight, row_hash;
};

struct worker_notes {
    _Alignas(64) VEC(struct sighting) sightings;
    uint64_t first_time, last_time;
};

/* A run of the set's frames: those inlined into a function, and then itself. */
struct span {
    uint32_t first, count;
};

struct builder {
    struct stack_set *set;
    struct profile *profile;
    struct stack_detail detail;
    struct worker_notes notes[MAX_WORKERS];
    struct table table;
    struct flame_labeller labeller;
    struct span *span_by_frame;
    VEC(uint32_t) spans, stack;
    struct map measure_by_event, stack_by_row_hash; /* both plus one */
};

static void builder_free(struct builder *builder)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        vec_free(&builder->notes[i].sightings);
    table_free(&builder->table);
    flame_tree_free(builder->labeller.tree);
    flame_labeller_free(&builder->labeller);
    free(builder->span_by_frame);
    vec_free(&builder->spans);
    vec_free(&builder->stack);
    map_free(&builder->measure_by_event);
    map_free(&builder->stack_by_row_hash);
}

static uint64_t row_hash(const struct key *key, const uint32_t *stack, uint32_t depth)
{
    return hash_pair(hash_bytes(key, sizeof *key), depth ? hash_bytes(stack, depth * sizeof *stack) : 0);
}

static void classify(void *context, unsigned worker, const struct sample *sample, struct tally *tally)
{
    struct builder *builder = context;
    const struct sample_fields *fields = &sample->fields;
    bool has_ids = builder->detail.thread_ids && (sample->event->attr.sample_type & PERF_SAMPLE_TID);
    struct key key = {quality_key_of(sample), sample->thread.comm, has_ids ? fields->pid : 0,
                      has_ids ? fields->tid : 0};
    tally_add(tally, &key, fields->period);
    if (!sample->event->time_offset)
        return;
    struct worker_notes *notes = &builder->notes[worker];
    notes->first_time = notes->last_time ? min_u64(notes->first_time, fields->time) : fields->time;
    notes->last_time = max_u64(notes->last_time, fields->time);
    if (builder->detail.moments)
        vec_push(&notes->sightings,
                 (struct sighting){fields->time, fields->period, row_hash(&key, sample->ids, sample->depth)});
}

static uint32_t add_scope(struct builder *builder, const struct frame *frame, const struct scope *scope,
                          bool is_inlined)
{
    const struct module *module = frame->module;
    const struct function *function = scope->function;
    struct flame_label label = flame_label_code(&builder->labeller, module, function, frame->cpumode, scope->line);
    const char *name = builder->labeller.tree->names.values.items[label.name].bytes;
    struct stack_frame named = {name, name, function ? function->mangled : NULL, .kind = label.kind,
                                .is_inlined = is_inlined};
    char build_id[BUILD_ID_TEXT_SIZE];
    if (frame_is_python(frame)) {
        named.function = function ? function->name : name;
        named.file = module->path;
        named.line = scope->line;
    } else if (module && module->kind != MODULE_MARK) {
        named.module = module->path;
        named.build_id = module->identity.build_id.size ? build_id_format(&module->identity.build_id, build_id) : NULL;
        named.offset = builder->detail.offsets ? frame->offset - frame->is_return : 0;
        named.file = builder->detail.lines ? scope->file : NULL;
        named.line = builder->detail.lines ? scope->line : 0;
    }
    return stack_set_add_frame(builder->set, named);
}

static void push_frame(struct builder *builder, const struct frame *frame)
{
    struct span *span = &builder->span_by_frame[frame->id];
    if (!span->count) {
        const struct frame_scopes *scopes = frame_scopes(builder->profile, frame);
        *span = (struct span){(uint32_t)builder->spans.count, (uint32_t)scopes->count};
        for (size_t i = 0; i < scopes->count; i++)
            vec_push(&builder->spans, add_scope(builder, frame, &scopes->items[i], i + 1 < scopes->count));
    }
    for (uint32_t i = span->first; i < span->first + span->count; i++)
        vec_push(&builder->stack, builder->spans.items[i]);
}

static uint64_t period_of(const struct event *event, bool is_time)
{
    if (!event->attr.freq)
        return event->attr.sample_period;
    return is_time && event->attr.sample_freq ? 1000000000 / event->attr.sample_freq : 0;
}

/* In the order of the events. */
static void add_measures(struct builder *builder)
{
    vec_foreach (row, &builder->table.rows)
        map_set_number(&builder->measure_by_event, ((const struct key *)row->key)->sampled.event->index, 1);
    vec_foreach (entry, &profile_recording(builder->profile)->events) {
        const struct event *event = *entry;
        if (!map_get(&builder->measure_by_event, event->index).number)
            continue;
        bool is_time = flame_event_counts_time(event);
        struct stack_measure measure = {event->name, is_time ? STACK_UNIT_TIME : STACK_UNIT_COUNT,
                                        period_of(event, is_time)};
        map_set_number(&builder->measure_by_event, event->index, stack_set_add_measure(builder->set, measure) + 1ULL);
    }
}

static void add_row(struct builder *builder, const struct row *row)
{
    struct stack_set *set = builder->set;
    const struct key *key = row->key;
    const struct frame *const *frames = builder->table.frames.items;
    const struct frame *leaf = key->sampled.leaf ? key->sampled.leaf : frames[row->stack[0]];
    builder->stack.count = 0;
    if (flame_event_is(key->sampled.event->name, WAITING_EVENT_NAME) && !flame_is_wait_mark(leaf->module)) {
        struct stack_frame blocked = {MARK_BLOCKED_NAME, MARK_BLOCKED_NAME, .kind = FLAME_BLOCKED};
        vec_push(&builder->stack, stack_set_add_frame(set, blocked));
    }
    push_frame(builder, leaf);
    for (uint32_t i = 1; i < row->depth; i++)
        push_frame(builder, frames[row->stack[i]]);

    struct summed_stack stack = {
        .frames = builder->stack.items,
        .depth = (uint32_t)builder->stack.count,
        .thread =
            stack_set_add_thread(set, (struct stack_thread){*key->comm ? key->comm : "[unknown]", key->pid, key->tid}),
        .measure = (uint32_t)map_get(&builder->measure_by_event, key->sampled.event->index).number - 1,
        .count = row->samples,
        .weight = row->weight,
    };
    uint64_t index = stack_set_add(set, stack);
    if (builder->detail.moments)
        map_set_number(&builder->stack_by_row_hash, row_hash(key, row->stack, row->depth), index + 1);
}

static void add_times(struct builder *builder)
{
    struct stack_set *set = builder->set;
    uint64_t first = UINT64_MAX, last = 0, samples = 0;
    for (const struct worker_notes *notes = builder->notes; notes < builder->notes + MAX_WORKERS; notes++) {
        first = notes->last_time ? min_u64(first, notes->first_time) : first;
        last = max_u64(last, notes->last_time);
        vec_foreach (seen, &notes->sightings) {
            uint64_t stack = map_get(&builder->stack_by_row_hash, seen->row_hash).number;
            if (stack)
                vec_push(&set->moments, (struct stack_moment){seen->time, seen->weight, (uint32_t)stack - 1});
        }
    }
    vec_foreach (row, &builder->table.rows)
        samples += row->samples;
    if (set->moments.count != samples)
        vec_free(&set->moments);
    stack_set_sort_moments(set);
    if (!last)
        return;
    const struct features *features = profile_recording(builder->profile)->features;
    set->duration_ns = last - first;
    set->start_ns = features->clock.wall_ns ? features->clock.wall_ns + first - features->clock.clock_ns : 0;
}

struct error *stacks_from_profile(struct stack_set *set, struct profile *profile, const struct flame_source *source,
                                  struct stack_detail detail)
{
    CLEANUP(builder_free) struct builder builder = {set, profile, detail, .labeller = {flame_tree_new()}};
    struct aggregation aggregation = {.key_size = sizeof(struct key), .classify = classify, .context = &builder};
    TRY(flame_sum_stacks(profile, source->filter, aggregation, &builder.table));
    profile_name_frames(profile, true);
    builder.span_by_frame = xcalloc(builder.table.frames.count + 1, sizeof *builder.span_by_frame);
    add_measures(&builder);
    vec_foreach (row, &builder.table.rows)
        add_row(&builder, row);
    add_times(&builder);
    return NULL;
}
