/* Time is cut into windows of about equal work. A worker gathers its window's records from the spans that reach
 * into it, sorts them and renders them, so no stage but the writing is serial. */
#include "profile/render.h"

#include "base/parallel.h"
#include "base/search.h"
#include "base/text_queue.h"
#include "profile/internal.h"
#include "profile/resolver.h"

enum {
    LOOK_AHEAD = 6,
    EVICTED_TOGETHER = 8,
    GATHER_PREFETCH_DISTANCE = 2048,
    WINDOW_BYTES = 64 << 10,
    /* Records of this size are mostly copies of the stack, and give that many times less text for a byte. */
    LEAST_SIZE_WITH_STACK_COPY = 2048,
    STACK_COPY_DISCOUNT = 32,
    OFFERED_TEXT_SIZE = 128 << 10
};

struct span_reference {
    uint32_t chunk, span;
};

/* The records after the previous window's end, up to and with its own. */
struct window {
    struct instant end;
    VEC(struct span_reference) spans; /* in file order */
};

typedef VEC(struct timed_record) entry_list;

struct workplace {
    entry_list entries, spare;
    struct output text;
} __attribute__((aligned(128)));

struct renderer {
    struct profile *profile;
    const struct rendering *rendering;
    struct text_queue queue;
    struct visitor visitor;
    bool uses_briefs;        /* in this round */
    struct instant rendered; /* the end of the last round */
    size_t earlier_windows;  /* of the rounds before this one */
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
    size_t bytes = 0;
    vec_foreach (span, &spans) {
        bool has_stack_copies = (*span)->size >= (*span)->count * LEAST_SIZE_WITH_STACK_COPY;
        bytes += (*span)->size / (has_stack_copies ? STACK_COPY_DISCOUNT : 1);
        if (bytes >= WINDOW_BYTES) {
            vec_push(&renderer->windows, (struct window){.end = (*span)->last});
            bytes = 0;
        }
    }
    vec_push(&renderer->windows, (struct window){.end = end});
}

static size_t window_of(const struct renderer *renderer, struct instant instant)
{
    return PARTITION_POINT(i, renderer->windows.count, instant_before(renderer->windows.items[i].end, instant));
}

/* Each eviction makes every core forget its page tables, so chunks go in groups. The first counts for them all. */
static atomic_uint *pending_reads_of(const struct index *index, size_t chunk)
{
    return &index->chunks.items[chunk - chunk % EVICTED_TOGETHER]->pending_reads;
}

static void finish_reading(const struct index *index, size_t chunk)
{
    size_t first = chunk - chunk % EVICTED_TOGETHER;
    if (--*pending_reads_of(index, chunk) == 0)
        index_evict(index, first, min_u64(first + EVICTED_TOGETHER, index->chunks.count));
}

static void assign_spans(struct renderer *renderer, uint32_t number)
{
    const struct index *index = &renderer->profile->index;
    const struct chunk *chunk = index->chunks.items[number];
    unsigned reads = number % EVICTED_TOGETHER ? *pending_reads_of(index, number) : 0;
    vec_foreach (span, &chunk->spans) {
        if (is_rendered(renderer, chunk, span->last))
            continue;
        for (size_t i = window_of(renderer, span->first); i < renderer->windows.count; i++) {
            struct window *window = &renderer->windows.items[i];
            vec_push(&window->spans, (struct span_reference){number, (uint32_t)(span - chunk->spans.items)});
            reads++;
            if (!instant_before(window->end, span->last))
                break;
        }
    }
    *pending_reads_of(index, number) = reads;
}

static inline bool is_in_window(const struct renderer *renderer, const struct window *window, const struct chunk *chunk,
                                struct instant instant)
{
    return !instant_before(window->end, instant) &&
           (window == renderer->windows.items || instant_before(window[-1].end, instant)) &&
           !is_rendered(renderer, chunk, instant);
}

static inline bool wants_other(const struct rendering *rendering, uint32_t type)
{
    return rendering->other && (!rendering->only_other_type || rendering->only_other_type == type);
}

static void gather_span(const struct renderer *renderer, const struct window *window,
                        const struct span_reference *reference, entry_list *entries)
{
    const struct index *index = &renderer->profile->index;
    const struct chunk *chunk = index->chunks.items[reference->chunk];
    const struct span *span = &chunk->spans.items[reference->span];
    const bool is_inside =
        is_in_window(renderer, window, chunk, span->first) && !instant_before(window->end, span->last);
    vec_reserve(entries, entries->count + span->count);
    struct timed_record *next = entries->items + entries->count;
    struct record record;
    for (size_t offset = span->offset, end = offset + span->size; offset < end; offset += record.size) {
        record = record_at(chunk->block.bytes + offset);
        if (record.size < LEAST_SIZE_WITH_STACK_COPY) {
            prefetch(record.bytes + GATHER_PREFETCH_DISTANCE);
            prefetch(record.bytes + GATHER_PREFETCH_DISTANCE + CACHE_LINE);
        } else {
            prefetch(record.bytes + (size_t)LOOK_AHEAD * record.size);
        }
        if (record.type != PERF_RECORD_SAMPLE && !wants_other(renderer->rendering, record.type))
            continue;
        uint64_t time = index_order_time(index, chunk, index_time_stamp(index, &record));
        if (is_inside || is_in_window(renderer, window, chunk, (struct instant){time, chunk->block.position + offset}))
            *next++ = (struct timed_record){time, record.bytes, chunk};
    }
    entries->count = (size_t)(next - entries->items);
}

static size_t end_of_run(const entry_list *entries, size_t start)
{
    size_t end = min_u64(start + 1, entries->count);
    while (end < entries->count && entries->items[end - 1].time <= entries->items[end].time)
        end++;
    return end;
}

/* Without a branch, which would be mispredicted wherever the runs take turns at random. */
static void merge(const struct timed_record *left, const struct timed_record *middle, const struct timed_record *end,
                  struct timed_record *out)
{
    const struct timed_record *right = middle;
    while (left < middle && right < end) {
        bool from_right = right->time < left->time;
        *out++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    out = mempcpy(out, left, (size_t)(middle - left) * sizeof *out);
    memcpy(out, right, (size_t)(end - right) * sizeof *out);
}

/* A stable merge of the runs that are there already: mostly one for each CPU. */
static void sort_by_time(entry_list *entries, entry_list *spare)
{
    for (size_t runs = SIZE_MAX; runs > 1;) {
        vec_reserve(spare, entries->count);
        runs = 0;
        for (size_t start = 0, end; start < entries->count; start = end, runs++) {
            size_t middle = end_of_run(entries, start);
            end = end_of_run(entries, middle);
            merge(entries->items + start, entries->items + middle, entries->items + end, spare->items + start);
        }
        spare->count = entries->count;
        entry_list sorted = *spare;
        *spare = *entries;
        *entries = sorted;
    }
}

static inline size_t offset_of(const struct timed_record *entry)
{
    return (size_t)(entry->bytes - entry->chunk->block.bytes);
}

static void render_sample(void *context, unsigned worker, const struct sample *sample)
{
    struct renderer *renderer = context;
    renderer->rendering->sample(renderer->rendering->context, worker, sample, &renderer->workplaces[worker].text);
}

static void render_other(struct renderer *renderer, struct resolver *resolver, const struct timed_record *entry)
{
    const struct index *index = resolver->index;
    struct other_record other = {
        .record = record_at(entry->bytes),
        .position = entry->chunk->block.position + offset_of(entry),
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

static inline void render_entry(struct renderer *renderer, struct resolver *resolver, const struct timed_record *entry)
{
    if (record_at(entry->bytes).type == PERF_RECORD_SAMPLE)
        resolver_visit(resolver, entry->chunk, entry->bytes, offset_of(entry), &renderer->visitor);
    else
        render_other(renderer, resolver, entry);
}

static void render_batch(struct renderer *renderer, struct resolver *resolver, const struct timed_record *entries,
                         size_t count)
{
    const struct rendering *rendering = renderer->rendering;
    struct output *text = &renderer->workplaces[resolver->worker].text;
    struct brief briefs[BRIEF_BATCH_SIZE];
    resolver_make_briefs(resolver, entries, count, briefs);
    for (size_t start = 0, end; start < count; start = end) {
        end = start + 1;
        if (!briefs[start].event) {
            render_entry(renderer, resolver, &entries[start]);
            continue;
        }
        while (end < count && briefs[end].event == briefs[start].event)
            end++;
        rendering->briefs(rendering->context, resolver->worker, briefs + start, end - start, text);
    }
}

static void render_entries(struct renderer *renderer, struct resolver *resolver, size_t text_number)
{
    struct workplace *workplace = &renderer->workplaces[resolver->worker];
    const struct timed_record *entries = workplace->entries.items;
    size_t step = renderer->uses_briefs ? BRIEF_BATCH_SIZE : 1;
    for (size_t i = 0, count = workplace->entries.count; i < count; i += step) {
        if (workplace->text.size >= OFFERED_TEXT_SIZE)
            text_queue_offer(&renderer->queue, text_number, &workplace->text);
        if (renderer->uses_briefs) {
            render_batch(renderer, resolver, entries + i, min_u64(step, count - i));
            continue;
        }
        const uint8_t *later = entries[min_u64(i + 2 * (size_t)LOOK_AHEAD, count - 1)].bytes;
        prefetch(later);
        prefetch(later + CACHE_LINE);
        struct record coming = record_at(entries[min_u64(i + LOOK_AHEAD, count - 1)].bytes);
        resolver_expect(resolver, &coming);
        render_entry(renderer, resolver, &entries[i]);
    }
}

static void render_window(void *context, unsigned worker, size_t number)
{
    struct renderer *renderer = context;
    if (renderer->queue.has_stopped)
        return;
    const struct window *window = &renderer->windows.items[number];
    struct workplace *workplace = &renderer->workplaces[worker];
    struct resolver *resolver = profile_resolver(renderer->profile, worker);
    workplace->entries.count = 0;
    vec_foreach (reference, &window->spans)
        gather_span(renderer, window, reference, &workplace->entries);
    sort_by_time(&workplace->entries, &workplace->spare);
    render_entries(renderer, resolver, renderer->earlier_windows + number);
    text_queue_finish(&renderer->queue, renderer->earlier_windows + number, &workplace->text, resolver->error);
    vec_foreach (reference, &window->spans)
        finish_reading(resolver->index, reference->chunk);
    profile_advance(renderer->profile, renderer->windows.count);
}

static bool can_use_briefs(const struct rendering *rendering, const struct index *index)
{
    bool has_any = false;
    vec_foreach (event, &index->recording->events) {
        bool is_dummy = (*event)->attr.type == PERF_TYPE_SOFTWARE && (*event)->attr.config == PERF_COUNT_SW_DUMMY;
        if (!event_may_be_brief(*event))
            continue;
        if (!rendering->takes_briefs(rendering->context, *event))
            return false;
        has_any |= !is_dummy;
    }
    return has_any && !rendering->selection.accept && !timeline_has_python(index->timeline);
}

static struct error *render_round(void *context)
{
    struct renderer *renderer = context;
    const struct index *index = &renderer->profile->index;
    struct instant end = {index->watermark, UINT64_MAX};
    renderer->uses_briefs = can_use_briefs(renderer->rendering, index);
    cut_windows(renderer, end);
    for (uint32_t chunk = 0; chunk < index->chunks.count; chunk++)
        assign_spans(renderer, chunk);
    unsigned workers = renderer->rendering->is_sequential ? 1 : renderer->profile->workers;
    parallel_for(workers, renderer->windows.count, render_window, renderer);
    renderer->earlier_windows += renderer->windows.count;
    vec_foreach (window, &renderer->windows)
        vec_free(&window->spans);
    vec_free(&renderer->windows);
    renderer->rendered = end;
    return output_flush(renderer->queue.out);
}

struct error *profile_render(struct profile *profile, const struct rendering *rendering, struct output *out)
{
    struct renderer renderer = {.profile = profile, .rendering = rendering};
    renderer.visitor = (struct visitor){&rendering->selection, render_sample, &renderer};
    text_queue_init(&renderer.queue, out, profile->workers);
    profile->index.with_spans = true;
    profile->index.ignores_time |= rendering->in_file_order;
    struct error *error = profile_read(profile, render_round, &renderer);
    for (unsigned i = 0; i < profile->workers; i++) {
        vec_free(&renderer.workplaces[i].entries);
        vec_free(&renderer.workplaces[i].spare);
        output_free(&renderer.workplaces[i].text);
    }
    text_queue_free(&renderer.queue);
    return error;
}
