#include "view/flame/from_profile.h"
#include "perfdata/marks.h"
#include "view/doctor/figures.h"
#include "view/flame/label.h"
#include "view/page/model.h"

struct key {
    struct page_row_key row;
    const char *comm;
    int32_t pid, tid;
    uint64_t digest; /* of the rest and of the stack */
};

/* The span of a stream is not known until its end, so times are kept beside the table and cut into buckets later. */
struct moment {
    uint64_t digest, time, weight;
};

struct moment_list {
    VEC(struct moment) moments;
    char padding[128]; /* keeps the next worker off this cache line */
};

/* A run of symbols: the function of a frame, then those inlined into it. */
struct run {
    uint32_t first, count;
    bool is_known;
};

struct builder {
    struct page *page;
    struct profile *profile;
    const struct page_options *options;
    struct table table;
    struct moment_list *lists; /* by worker */
    struct run *run_by_frame;
    VEC(uint32_t) runs;
    struct map symbol_by_function; /* plus one */
    struct intern_table places;    /* cells with only a track and a node */
    struct map place_by_digest;    /* plus one */
};

static void builder_free(struct builder *builder)
{
    for (unsigned i = 0; i < profile_workers(builder->profile); i++)
        vec_free(&builder->lists[i].moments);
    free(builder->lists);
    table_free(&builder->table);
    free(builder->run_by_frame);
    vec_free(&builder->runs);
    map_free(&builder->symbol_by_function);
    intern_free(&builder->places);
    map_free(&builder->place_by_digest);
}

static bool is_filtered(const struct page_options *options)
{
    return options->hides_unresolved || !filter_is_empty(options->source.filter);
}

static bool accepts(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct builder *builder = context;
    return filter_accepts(builder->options->source.filter, builder->profile, sample) &&
           (!builder->options->hides_unresolved || frame_function(builder->profile, sample->leaf));
}

static void classify(void *context, unsigned worker, const struct sample *sample, struct tally *tally)
{
    const struct builder *builder = context;
    struct key key = {{quality_key_of(sample), sample->leaf},
                      sample->thread.comm,
                      (int32_t)sample->fields.pid,
                      (int32_t)sample->fields.tid,
                      sample->depth ? hash_bytes(sample->ids, sample->depth * sizeof *sample->ids) : 0};
    key.digest = hash_bytes(&key, sizeof key);
    tally_add(tally, &key, sample->fields.period);
    uint64_t time = sample->event->attr.sample_type & PERF_SAMPLE_TIME ? sample->fields.time : 0;
    vec_push(&builder->lists[worker].moments, (struct moment){key.digest, time, sample->fields.period});
}

static void add_to_run(struct builder *builder, const struct frame *frame, const struct function *function)
{
    if (!function && builder->options->hides_unresolved)
        return;
    uint64_t known = function ? map_get(&builder->symbol_by_function, function->id).number : 0;
    if (!known)
        known = (uint64_t)page_symbol_of_code(builder->page, frame->module, function, frame->cpumode) + 1;
    if (function)
        map_set_number(&builder->symbol_by_function, function->id, known);
    vec_push(&builder->runs, (uint32_t)(known - 1));
}

static struct run make_run(struct builder *builder, const struct frame *frame)
{
    size_t first = builder->runs.count;
    add_to_run(builder, frame, frame_function(builder->profile, frame));
    if (!builder->options->hides_inlined) {
        const struct frame_scopes *scopes = frame_scopes(builder->profile, frame);
        for (size_t i = scopes->count - 1; i-- > 0;)
            add_to_run(builder, frame, scopes->items[i].function);
    }
    return (struct run){(uint32_t)first, (uint32_t)(builder->runs.count - first), true};
}

static uint32_t descend(struct builder *builder, uint32_t node, uint32_t frame_id)
{
    struct run *run = &builder->run_by_frame[frame_id];
    if (!run->is_known)
        *run = make_run(builder, builder->table.frames.items[frame_id]);
    for (uint32_t i = run->first; i < run->first + run->count; i++)
        node = page_child(builder->page, node, builder->runs.items[i]);
    return node;
}

/* A chain need not start at the sampled address, which is where `report` counts the sample. */
static bool starts_at_leaf(const struct builder *builder, const struct row *row, const struct frame *leaf)
{
    const struct frame *first = row->depth ? builder->table.frames.items[row->stack[0]] : NULL;
    return first && first->module == leaf->module &&
           frame_function(builder->profile, first) == frame_function(builder->profile, leaf);
}

static void add_row(struct builder *builder, const struct row *row)
{
    struct page *page = builder->page;
    const struct key *key = row->key;
    const struct event *event = key->row.sampled.event;
    uint32_t command = page_symbol(page, (struct page_symbol){key->comm, .kind = FLAME_THREAD}, 0);
    uint32_t node = page_child(page, FLAME_ROOT, command);
    for (uint32_t i = row->depth; i-- > 0;)
        node = descend(builder, node, row->stack[i]);
    if (!starts_at_leaf(builder, row, key->row.leaf))
        node = descend(builder, node, key->row.leaf->id);
    if (flame_event_is(event->name, WAITING_EVENT_NAME) && !flame_is_wait_mark(key->row.leaf->module)) {
        struct page_symbol mark = {MARK_BLOCKED_NAME, .kind = FLAME_BLOCKED, .is_guest = true};
        node = page_child(page, node, page_symbol(page, mark, 0));
    }
    flame_tree_add(page->tree, node, row->samples);

    struct page_track track = {(uint32_t)event->index, key->pid, key->tid, command};
    uint32_t place[] = {intern(&page->tracks, &track, sizeof track), node};
    map_set_number(&builder->place_by_digest, key->digest, (uint64_t)intern(&builder->places, place, sizeof place) + 1);
    if (!page->events.items[event->index].name)
        page->events.items[event->index] =
            (struct page_event){arena_strdup(&page->strings, event->name), flame_event_counts_time(event)};
}

/* Buckets last a power of ten of nanoseconds times 1, 2 or 5. A time of 0 is none, and falls into the first. */
static void cut_time(const struct builder *builder)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (unsigned i = 0; i < profile_workers(builder->profile); i++) {
        vec_foreach (moment, &builder->lists[i].moments) {
            first = moment->time ? min_u64(first, moment->time) : first;
            last = max_u64(last, moment->time);
        }
    }
    if (last <= first)
        return;
    uint64_t width = 1;
    for (unsigned step = 0; (last - first) / width >> PAGE_BUCKET_BITS; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    builder->page->start_time = first;
    builder->page->bucket_time = width;
}

static void add_cells(const struct builder *builder)
{
    struct page *page = builder->page;
    CLEANUP(map_free) struct map cell_by_key = {0};
    for (unsigned i = 0; i < profile_workers(builder->profile); i++) {
        vec_foreach (moment, &builder->lists[i].moments) {
            uint64_t number = map_get(&builder->place_by_digest, moment->digest).number - 1;
            uint64_t bucket =
                page->bucket_time && moment->time ? (moment->time - page->start_time) / page->bucket_time : 0;
            uint64_t key = number << PAGE_BUCKET_BITS | bucket, known = map_get(&cell_by_key, key).number;
            if (!known) {
                const uint32_t *place = builder->places.values.items[number].bytes;
                vec_push(&page->cells, (struct page_cell){place[0], place[1], (uint32_t)bucket});
                map_set_number(&cell_by_key, key, known = page->cells.count);
            }
            page->cells.items[known - 1].samples++;
            page->cells.items[known - 1].weight += moment->weight;
        }
    }
}

static struct error *choose_events(struct page *page, const struct flame_source *source)
{
    AUTO_FREE const char **names = xcalloc(page->events.count, sizeof *names);
    for (size_t i = 0; i < page->events.count; i++)
        names[i] = page->events.items[i].name;
    flame_find_wall_clock(names, page->events.count, &page->wall_clock);
    struct flame_source silent = {.event = source->event};
    return flame_choose_event(&silent, names, page->events.count, &page->opening);
}

static struct error *add_samples(struct builder *builder)
{
    struct page *page = builder->page;
    profile_name_frames(builder->profile, !builder->options->hides_inlined);
    builder->run_by_frame = xcalloc(builder->table.frames.count, sizeof *builder->run_by_frame);
    vec_resize(&page->events, profile_recording(builder->profile)->events.count);
    vec_foreach (row, &builder->table.rows)
        add_row(builder, row);
    TRY(choose_events(page, &builder->options->source));
    cut_time(builder);
    add_cells(builder);
    page_add_listings(page, builder->profile, &builder->table, &builder->options->annotation);
    return NULL;
}

struct error *page_from_profile(struct page *page, struct profile *profile, const struct page_options *options,
                                struct quality *quality)
{
    TRY(filter_check(options->source.filter, profile));
    CLEANUP(builder_free) struct builder builder = {page, profile, options};
    builder.lists = xcalloc(profile_workers(profile), sizeof *builder.lists);
    struct selection selection = {.with_stacks = true,
                                  .marks_every_stack = true,
                                  .accept = is_filtered(options) ? accepts : NULL,
                                  .accept_context = &builder};
    struct aggregation aggregation = {selection, sizeof(struct key), classify, &builder};
    TRY(profile_aggregate(profile, &aggregation, &builder.table));
    if (builder.table.rows.count)
        TRY(add_samples(&builder));
    quality_of_table(quality, profile, &builder.table, NULL);
    if (!quality->samples && quality->kept_samples && is_filtered(options))
        return filter_explain_no_match(options->source.filter);

    page->is_from_recording = true;
    figures_write_samples(quality->samples, &page->quality);
    figures_write(quality, &page->quality);
    if (is_filtered(options))
        vec_push(&page->notes, "The recording was filtered. Shares are of the samples that passed.");
    return NULL;
}
