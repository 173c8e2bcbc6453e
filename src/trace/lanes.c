#include "trace/lanes.h"

#include "base/parallel.h"
#include "trace/context.h"

/* Of the records that wait in one lane, and in all. */
enum {
    SMALLEST_QUEUE = 16 << 10,
    LARGEST_QUEUE = 1 << 20,
    ALL_QUEUES = 32 << 20
};

struct lane {
    struct trace_sink sink;
    void *decoder; /* NULL once it has ended */
    size_t taken;  /* bytes of the queue */
    uint64_t time; /* of the next record */
    char keep_cache_lines_apart[64];
};

struct trace_lanes {
    const struct trace_kind *kind;
    bool is_timeless, has_started;
    unsigned workers;
    struct lane *all;
    size_t count;
    VEC(struct lane *) heap; /* the earliest first, of those that had records when last looked at */
    VEC(struct lane *) hungry;
};

struct error *trace_lanes_new(const struct trace_kind *kind, const struct trace_contents *contents,
                              const struct trace_setup *setup, const struct trace_events *events,
                              struct trace_lanes **out)
{
    struct trace_lanes *lanes = *out = xcalloc(1, sizeof *lanes);
    size_t count = contents->buffers.count;
    *lanes = (struct trace_lanes){kind, setup->is_timeless, .workers = parallel_workers()};
    lanes->all = xcalloc(count + 1, sizeof *lanes->all);
    size_t capacity = max_u64(SMALLEST_QUEUE, min_u64(LARGEST_QUEUE, ALL_QUEUES / (count + 1)));
    vec_foreach (stored, &contents->buffers) {
        struct lane *lane = &lanes->all[lanes->count];
        lane->sink = (struct trace_sink){setup->options, events, capacity, (uint32_t)lanes->count, (uint32_t)count};
        lane->time = trace_context_anchor(stored->buffer.context, &stored->buffer);
        TRY(kind->open(&stored->buffer, &lane->decoder));
        lanes->count++;
    }
    return NULL;
}

void trace_lanes_free(struct trace_lanes *lanes)
{
    if (!lanes)
        return;
    for (struct lane *lane = lanes->all; lane < lanes->all + lanes->count; lane++) {
        if (lane->decoder)
            lanes->kind->close(lane->decoder);
        output_free(&lane->sink.queue);
    }
    free(lanes->all);
    vec_free(&lanes->heap);
    vec_free(&lanes->hungry);
    free(lanes);
}

static size_t waiting_bytes(const struct lane *lane)
{
    return lane->sink.queue.size - lane->taken;
}

static void fill_lane(void *context, UNUSED unsigned worker, size_t index)
{
    const struct trace_lanes *lanes = context;
    struct lane *lane = lanes->hungry.items[index];
    struct output *queue = &lane->sink.queue;
    queue->size = waiting_bytes(lane);
    if (queue->size)
        memmove(queue->data, queue->data + lane->taken, queue->size);
    lane->taken = 0;
    while (lane->decoder && !trace_sink_is_full(&lane->sink))
        if (!lanes->kind->step(lane->decoder, &lane->sink))
            lanes->kind->close(TAKE(lane->decoder));
}

/* When one lane runs dry, all that are half empty decode with it. */
static void fill(struct trace_lanes *lanes)
{
    lanes->hungry.count = 0;
    for (struct lane *lane = lanes->all; lane < lanes->all + lanes->count; lane++)
        if (lane->decoder && waiting_bytes(lane) < lane->sink.capacity / 2)
            vec_push(&lanes->hungry, lane);
    parallel_for(lanes->workers, lanes->hungry.count, fill_lane, lanes);
}

static void read_time(const struct trace_lanes *lanes, struct lane *lane)
{
    if (!lanes->is_timeless)
        lane->time = min_u64(*(const packed_u64 *)(lane->sink.queue.data + lane->taken), UINT64_MAX - 1);
}

static bool is_before(const struct lane *a, const struct lane *b)
{
    return a->time < b->time || (a->time == b->time && a < b);
}

static void sift_down(struct trace_lanes *lanes, size_t place)
{
    struct lane **heap = lanes->heap.items;
    for (size_t child; (child = 2 * place + 1) < lanes->heap.count; place = child) {
        child += child + 1 < lanes->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], heap[place]))
            break;
        struct lane *later = heap[place];
        heap[place] = heap[child];
        heap[child] = later;
    }
}

static void start(struct trace_lanes *lanes)
{
    lanes->has_started = true;
    fill(lanes);
    for (struct lane *lane = lanes->all; lane < lanes->all + lanes->count; lane++) {
        if (waiting_bytes(lane)) {
            read_time(lanes, lane);
            vec_push(&lanes->heap, lane);
        }
    }
    for (size_t place = lanes->heap.count; place--;)
        sift_down(lanes, place);
}

/* As in perf, the first lane keeps its turn until another is strictly earlier. */
static bool is_overtaken(const struct trace_lanes *lanes)
{
    struct lane *const *heap = lanes->heap.items;
    return (lanes->heap.count > 1 && heap[1]->time < heap[0]->time) ||
           (lanes->heap.count > 2 && heap[2]->time < heap[0]->time);
}

/* Only the first lane has changed since the last call. */
static void reorder(struct trace_lanes *lanes)
{
    struct lane *first = lanes->heap.items[0];
    if (UNLIKELY(!waiting_bytes(first) && first->decoder))
        fill(lanes);
    if (UNLIKELY(!waiting_bytes(first))) {
        output_free(&first->sink.queue);
        first->taken = first->sink.queue.size = 0;
        lanes->heap.items[0] = lanes->heap.items[--lanes->heap.count];
        sift_down(lanes, 0);
        return;
    }
    read_time(lanes, first);
    if (is_overtaken(lanes))
        sift_down(lanes, 0);
}

const uint8_t *trace_lanes_take(struct trace_lanes *lanes, uint64_t limit)
{
    if (UNLIKELY(!lanes->has_started))
        start(lanes);
    if (lanes->heap.count)
        reorder(lanes);
    struct lane *first = lanes->heap.count ? lanes->heap.items[0] : NULL;
    if (!first || first->time >= limit)
        return NULL;
    const uint8_t *record = (const uint8_t *)first->sink.queue.data + first->taken + sizeof(uint64_t);
    first->taken += sizeof(uint64_t) + record_at(record).size;
    return record;
}
