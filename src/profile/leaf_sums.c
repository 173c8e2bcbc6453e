#include "profile/leaf_sums.h"

enum {
    BATCH_SIZE = 32,
    PREFETCH_DISTANCE = 2048
};

/* A sample whose thread is known. Samples go through each step in batches, so that their cache misses overlap. */
struct candidate {
    const struct event *event;
    uint64_t address, period, time;
    uint32_t offset, role, id;
};

/* Whether sample_decode would accept it, for the layouts where that is quickly told. */
static inline bool is_plainly_whole(const struct sample_layout *layout, const struct record *record)
{
    if (!layout->later_fields)
        return record->size >= layout->fixed_size;
    if (layout->later_fields != PERF_SAMPLE_CALLCHAIN || record->size < layout->fixed_size + sizeof(uint64_t))
        return false;
    return record_field(record, layout->fixed_size, 0) < (record->size - layout->fixed_size) / sizeof(uint64_t);
}

static inline bool nominate(struct resolver *resolver, const struct chunk *chunk, const struct record *record,
                            uint32_t offset, struct candidate *out)
{
    const struct event *event = record_event(resolver->index->recording, record);
    uint8_t cpumode = record_cpumode(record);
    if (!event || !event->layout.tid || !is_plainly_whole(&event->layout, record) ||
        (cpumode != PERF_RECORD_MISC_USER && cpumode != PERF_RECORD_MISC_KERNEL))
        return false;
    int32_t ids[2];
    memcpy(ids, record->bytes + event->layout.tid, sizeof ids);
    uint64_t time = record_time(event, record), address = record_field(record, event->layout.ip, 0);
    struct instant instant = {index_order_time(resolver->index, chunk, time), chunk->block.position + offset};
    const struct cached_thread *thread = resolver_find_thread(resolver, instant, ids[0], ids[1]);
    uint32_t role = cpumode == PERF_RECORD_MISC_USER ? thread->user.number : thread->kernel.number;
    uint64_t period = event->layout.period ? record_field(record, event->layout.period, 0) : event->attr.sample_period;
    *out = (struct candidate){event, address, period, time, offset, role};
    prefetch(&resolver->known_frames[known_frame_home(resolver->known_bits, address, role)]);
    return true;
}

static inline bool add(struct leaf_sum *sum, const struct candidate *candidate, uint64_t position)
{
    struct instant instant = {candidate->time, position};
    if (UNLIKELY(!sum->event))
        *sum = (struct leaf_sum){.event = candidate->event, .first = instant};
    if (UNLIKELY(sum->event != candidate->event))
        return false;
    if (UNLIKELY(instant_before(instant, sum->first)))
        sum->first = instant;
    sum->samples++;
    sum->period += candidate->period;
    return true;
}

static void settle(struct leaf_sums *sums, struct resolver *resolver, const struct chunk *chunk,
                   struct candidate *batch, size_t count, const struct visitor *visitor)
{
    for (struct candidate *candidate = batch; candidate < batch + count; candidate++) {
        const struct known_frame *known = resolver_known_frame(resolver, candidate->address, candidate->role);
        if (UNLIKELY(!known)) {
            candidate->event = NULL;
            continue;
        }
        candidate->id = known->id;
        if (UNLIKELY(known->id >= sums->by_frame.count))
            vec_resize(&sums->by_frame, (size_t)known->id + 1);
        prefetch(&sums->by_frame.items[known->id]);
    }
    for (const struct candidate *candidate = batch; candidate < batch + count; candidate++) {
        uint64_t position = chunk->block.position + candidate->offset;
        if (LIKELY(candidate->event && add(&sums->by_frame.items[candidate->id], candidate, position)))
            resolver_count(resolver, candidate->event, candidate->period);
        else
            resolver_visit(resolver, chunk, chunk->block.bytes + candidate->offset, candidate->offset, visitor);
    }
}

void leaf_sums_walk(struct leaf_sums *sums, struct resolver *resolver, const struct chunk *chunk,
                    const struct visitor *visitor)
{
    struct candidate batch[BATCH_SIZE];
    size_t count = 0;
    struct record record;
    for (uint32_t offset = 0; offset < chunk->block.size; offset += record.size) {
        record = record_at(chunk->block.bytes + offset);
        prefetch(record.bytes + PREFETCH_DISTANCE);
        prefetch(record.bytes + PREFETCH_DISTANCE + 64);
        if (record.type != PERF_RECORD_SAMPLE)
            continue;
        if (UNLIKELY(!nominate(resolver, chunk, &record, offset, &batch[count]))) {
            resolver_visit(resolver, chunk, record.bytes, offset, visitor);
        } else if (++count == BATCH_SIZE) {
            settle(sums, resolver, chunk, batch, count, visitor);
            count = 0;
        }
    }
    settle(sums, resolver, chunk, batch, count, visitor);
}
