/* Time is cut into windows of about equal work. A worker gathers its window's records from the spans that reach
 * into it, sorts them and renders them, so no stage but the writing is serial. */
#include "profile/render.h"

#include "base/parallel.h"
#include "profile/internal.h"
#include "profile/resolver.h"

enum {
    LOOK_AHEAD = 6,
    WINDOW_RECORDS = 1024,
    WINDOW_BYTES = 2 << 20
};

struct span_reference {
    struct chunk *chunk;
    const struct span *span;
};

/* The records after the previous window's end, up to and with its own. */
struct window {
    struct instant end;
    VEC(struct span_reference) spans; /* in file order */
};

struct entry {
    uint64_t time;
    const struct chunk *chunk;
    size_t offset;
};

typedef VEC(struct entry) entry_list;

struct workplace {
    entry_list entries, spare;
    struct output text;
} __attribute__((aligned(128)));

struct renderer {
    struct profile *profile;
    const struct rendering *rendering;
    struct output *out;
    struct instant rendered; /* the end of the last round */
    VEC(struct window) windows;
    struct workplace workplaces[MAX_WORKERS];
};

static bool is_rendered(const struct renderer *renderer, const struct chunk *chunk, struct instant instant)
{
    return chunk->is_from_earlier_round && !instant_before(renderer->rendered, instant);
}

static int compare_span_ends(const void *left, const void *right)
{
    const struct span *a = *(const struct span *const *)left, *b = *(const struct span *const *)right;
    return instant_before(b->last, a->last) - instant_before(a->last, b->last);
}

static void cut_windows(struct renderer *renderer, struct instant end)
{
    AUTO_VEC VEC(const struct span *) spans = {0};
    vec_foreach (chunk, &renderer->profile->index.chunks)
        vec_foreach (span, &(*chunk)->spans)
            if (instant_before(span->last, end) && !is_rendered(renderer, *chunk, span->last))
                vec_push(&spans, span);
    vec_sort(&spans, compare_span_ends);
    size_t records = 0, bytes = 0;
    vec_foreach (span, &spans) {
        records += (*span)->count;
        bytes += (*span)->size;
        if (records >= WINDOW_RECORDS || bytes >= WINDOW_BYTES) {
            vec_push(&renderer->windows, (struct window){.end = (*span)->last});
            records = bytes = 0;
        }
    }
    vec_push(&renderer->windows, (struct window){.end = end});
}

static size_t window_of(const struct renderer *renderer, struct instant instant)
{
    size_t low = 0, high = renderer->windows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (instant_before(renderer->windows.items[middle].end, instant))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void assign_spans(struct renderer *renderer, struct chunk *chunk)
{
    unsigned reads = 0;
    vec_foreach (span, &chunk->spans) {
        if (is_rendered(renderer, chunk, span->last))
            continue;
        for (size_t i = window_of(renderer, span->first); i < renderer->windows.count; i++) {
            struct window *window = &renderer->windows.items[i];
            vec_push(&window->spans, (struct span_reference){chunk, span});
            reads++;
            if (!instant_before(window->end, span->last))
                break;
        }
    }
    chunk->pending_reads = reads;
}

static void gather(const struct renderer *renderer, const struct window *window, entry_list *entries)
{
    const struct index *index = &renderer->profile->index;
    const struct window *previous = window == renderer->windows.items ? NULL : window - 1;
    entries->count = 0;
    vec_foreach (reference, &window->spans) {
        const struct chunk *chunk = reference->chunk;
        size_t end = reference->span->offset + reference->span->size;
        struct record record;
        for (size_t offset = reference->span->offset; offset < end; offset += record.size) {
            record = record_at(chunk->block.bytes + offset);
            if (record.type != PERF_RECORD_SAMPLE && !renderer->rendering->other)
                continue;
            struct instant instant = {index_order_time(index, chunk, index_time_stamp(index, &record)),
                                      chunk->block.position + offset};
            if (!instant_before(window->end, instant) && (!previous || instant_before(previous->end, instant)) &&
                !is_rendered(renderer, chunk, instant))
                vec_push(entries, (struct entry){instant.time, chunk, offset});
        }
    }
}

static size_t end_of_run(const entry_list *entries, size_t start)
{
    size_t end = min_u64(start + 1, entries->count);
    while (end < entries->count && entries->items[end - 1].time <= entries->items[end].time)
        end++;
    return end;
}

/* A stable merge of the runs that are there already: mostly one for each CPU. */
static void sort_by_time(entry_list *entries, entry_list *spare)
{
    while (end_of_run(entries, 0) < entries->count) {
        vec_reserve(spare, entries->count);
        spare->count = 0;
        while (spare->count < entries->count) {
            size_t left = spare->count, middle = end_of_run(entries, left), right = middle;
            size_t end = end_of_run(entries, middle);
            const struct entry *items = entries->items;
            while (spare->count < end) {
                bool from_left = right == end || (left < middle && items[left].time <= items[right].time);
                spare->items[spare->count++] = items[from_left ? left++ : right++];
            }
        }
        entry_list sorted = *spare;
        *spare = *entries;
        *entries = sorted;
    }
}

static void render_sample(void *context, unsigned worker, const struct sample *sample)
{
    struct renderer *renderer = context;
    renderer->rendering->sample(renderer->rendering->context, worker, sample, &renderer->workplaces[worker].text);
}

static void render_other(struct renderer *renderer, struct resolver *resolver, const struct entry *entry)
{
    const struct index *index = resolver->index;
    struct other_record other = {
        .record = record_at(entry->chunk->block.bytes + entry->offset),
        .position = entry->chunk->block.position + entry->offset,
        .fields = {.pid = -1, .tid = -1, .cpu = -1},
    };
    other.moment = index_moment(index, (struct instant){entry->time, other.position}).number;
    if (other.record.type < RECORD_FIRST_TOOL_TYPE)
        other.event = record_event(index->recording, &other.record);
    struct error *error = other.event ? sample_decode_trailer(other.event, &other.record, &other.fields) : NULL;
    if (error)
        resolver_fail(resolver, error, other.position);
    else
        renderer->rendering->other(renderer->rendering->context, resolver->worker, &other,
                                   &renderer->workplaces[resolver->worker].text);
}

static void render_window(void *context, unsigned worker, size_t number)
{
    struct renderer *renderer = context;
    const struct window *window = &renderer->windows.items[number];
    struct workplace *workplace = &renderer->workplaces[worker];
    struct resolver *resolver = profile_resolver(renderer->profile, worker);
    const struct visitor visitor = {&renderer->rendering->selection, render_sample, renderer};
    gather(renderer, window, &workplace->entries);
    sort_by_time(&workplace->entries, &workplace->spare);
    vec_foreach (entry, &workplace->entries) {
        const struct entry *coming =
            &workplace->entries
                 .items[min_u64(entry - workplace->entries.items + LOOK_AHEAD, workplace->entries.count - 1)];
        struct record coming_record = record_at(coming->chunk->block.bytes + coming->offset);
        resolver_expect(resolver, &coming_record);
        const uint8_t *bytes = entry->chunk->block.bytes + entry->offset;
        if (record_at(bytes).type == PERF_RECORD_SAMPLE)
            resolver_visit(resolver, entry->chunk, bytes, entry->offset, &visitor);
        else
            render_other(renderer, resolver, entry);
    }
    vec_foreach (reference, &window->spans)
        if (--reference->chunk->pending_reads == 0)
            block_evict(&reference->chunk->block);
    profile_advance(renderer->profile, renderer->windows.count);
}

static bool write_window(void *context, unsigned worker, UNUSED size_t number)
{
    struct renderer *renderer = context;
    struct output *text = &renderer->workplaces[worker].text;
    output_bytes(renderer->out, text->data, text->size);
    text->size = 0;
    return !renderer->out->failure && !renderer->profile->resolvers[worker]->error;
}

static struct error *render_round(void *context)
{
    struct renderer *renderer = context;
    const struct index *index = &renderer->profile->index;
    struct instant end = {index->watermark, UINT64_MAX};
    cut_windows(renderer, end);
    vec_foreach (chunk, &index->chunks)
        assign_spans(renderer, *chunk);
    unsigned workers = renderer->rendering->is_sequential ? 1 : renderer->profile->workers;
    parallel_in_order(workers, renderer->windows.count, render_window, write_window, renderer);
    vec_foreach (window, &renderer->windows)
        vec_free(&window->spans);
    vec_free(&renderer->windows);
    renderer->rendered = end;
    return output_flush(renderer->out);
}

struct error *profile_render(struct profile *profile, const struct rendering *rendering, struct output *out)
{
    struct renderer renderer = {.profile = profile, .rendering = rendering, .out = out};
    profile->index.with_spans = true;
    profile->index.ignores_time |= rendering->in_file_order;
    struct error *error = profile_read(profile, render_round, &renderer);
    for (unsigned i = 0; i < profile->workers; i++) {
        vec_free(&renderer.workplaces[i].entries);
        vec_free(&renderer.workplaces[i].spare);
        output_free(&renderer.workplaces[i].text);
    }
    return error;
}
