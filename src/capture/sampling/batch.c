#include "capture/sampling/batch.h"

#include "capture/sampling/stack_tops.h"
#include "perfdata/encode.h"

enum {
    PREFETCHED_IN_RING = 1024,
    PREFETCHED_IN_BATCH = 16 << 10,
    MODEST_CAPACITY = 1 << 20,
    LARGEST_KEPT_CAPACITY = 64 << 20,
    SLACK = 8,     /* a use is light if it takes less than one part in this many */
    PATIENCE = 32, /* light uses in a row, after which a burst's memory goes back */
};

/* A copy is stored as its size, its bytes and, unless the size is zero, how many of them are filled. */
static void add_with_trimmed_stack(struct output *out, const struct record *record, const struct sample_fields *sample,
                                   uint32_t useful)
{
    uint64_t reserved = *(const packed_u64 *)(record->bytes + sample->user_stack_offset);
    uint64_t kept = min_u64(reserved, align_up(max_u64(useful, 1), sizeof(uint64_t)));
    const uint8_t *stack = record->bytes + sample->user_stack_offset + sizeof reserved;
    const uint8_t *rest = stack + reserved;

    size_t start = encode_begin(out, record->type, record->misc);
    const size_t header_size = sizeof(struct perf_event_header);
    output_bytes(out, record->bytes + header_size, sample->user_stack_offset - header_size);
    encode_u64(out, kept);
    output_bytes(out, stack, kept);
    if (reserved) {
        encode_u64(out, useful);
        rest += sizeof(uint64_t);
    }
    output_bytes(out, rest, (size_t)(record->bytes + record->size - rest));
    encode_end(out, start);
}

static void add(struct batch *batch, const struct ring *ring, const struct event *event, const struct record *record,
                uint64_t time)
{
    vec_push(&batch->entries, (struct batch_entry){time, batch->bytes.size, event});
    batch->has_mappings |= record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_BPF_EVENT;
    if (record->type == PERF_RECORD_SAMPLE && (event->attr.sample_type & PERF_SAMPLE_STACK_USER)) {
        struct sample_fields sample;
        CLEANUP(error_freep) struct error *error = sample_decode(event, record, &sample);
        if (!error) {
            add_with_trimmed_stack(&batch->bytes, record, &sample, stack_tops_useful_size(ring->stack_tops, &sample));
            return;
        }
    }
    output_bytes(&batch->bytes, record->bytes, record->size);
}

/* Most of a sample's room is often unused, so the processor cannot foresee where reading goes on. */
static void prefetch_past(const struct ring *ring, const struct record *record)
{
    uint64_t end = ring->tail + record->size, limit = min_u64(ring->head, end + PREFETCHED_IN_RING);
    for (uint64_t at = end - sizeof(uint64_t); record->size > PREFETCHED_IN_RING && at < limit; at += CACHE_LINE)
        prefetch(ring->data + (at & (ring->size - 1)));
}

/* Returns the latest time among the records that it took. */
static uint64_t drain_until(struct batch *batch, ring_set *rings, const struct recording *events, uint64_t limit)
{
    uint8_t scratch[RECORD_SIZE_LIMIT];
    uint64_t latest = 0;
    vec_foreach (ring, rings) {
        ring_refresh(ring);
        for (struct record record; ring_peek(ring, scratch, &record); ring_consume(ring, &record)) {
            prefetch_past(ring, &record);
            const struct event *event = record_event(events, &record);
            if (!event)
                continue;
            uint64_t time = record_time(event, &record);
            if (time > limit)
                break;
            latest = max_u64(latest, time);
            add(batch, ring, event, &record, time);
        }
    }
    return latest;
}

/* A ring that was read early may since have got the cause of a record in one that was read late. That cause was
 * complete before its effect began, so a second pass finds it. */
void batch_drain(struct batch *batch, ring_set *rings, const struct recording *events)
{
    uint64_t latest = drain_until(batch, rings, events, UINT64_MAX);
    drain_until(batch, rings, events, latest);
}

static int compare_entries(const void *a, const void *b)
{
    const struct batch_entry *first = a, *second = b;
    int order = compare_u64(first->time, second->time);
    return order ? order : compare_u64(first->offset, second->offset);
}

void batch_sort(struct batch *batch, size_t first)
{
    if (batch->entries.count > first + 1)
        qsort(batch->entries.items + first, batch->entries.count - first, sizeof *batch->entries.items,
              compare_entries);
}

void batch_prefetch(const struct batch *batch, const struct batch_entry *entry)
{
    struct record record = batch_record(batch, entry);
    for (size_t at = CACHE_LINE; at < min_u64(record.size, PREFETCHED_IN_BATCH); at += CACHE_LINE)
        prefetch(record.bytes + at);
}

void batch_clear(struct batch *batch)
{
    bool is_light = batch->bytes.capacity > MODEST_CAPACITY && batch->bytes.size < batch->bytes.capacity / SLACK;
    batch->light_uses = is_light ? batch->light_uses + 1 : 0;
    if (batch->bytes.capacity > LARGEST_KEPT_CAPACITY || batch->light_uses > PATIENCE || batch->ends_piece)
        batch_free(batch);
    batch->bytes.size = batch->entries.count = batch->traces.count = 0;
    batch->has_mappings = batch->ends_gap = batch->ends_piece = false;
}

void batch_free(struct batch *batch)
{
    output_free(&batch->bytes);
    vec_free(&batch->entries);
    vec_free(&batch->traces);
    *batch = (struct batch){0};
}
