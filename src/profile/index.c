#include "profile/index.h"

#include "base/clock.h"
#include "perfdata/sideband.h"

enum {
    LONGEST_SPAN = 64,
    SHORTEST_SPAN = 8,
    ROUND_BYTES = 4 << 20,
    ROUND_MS = 100,
    /* A deferred call chain comes when its thread leaves the kernel, which may be many rounds after its sample. */
    DEFERRING_ROUND_BYTES = 256 << 20,
    DEFER_CALLCHAIN_WORD = 5,
    DEFER_CALLCHAIN_BIT = 38,
};

static void chunk_free(struct chunk *chunk)
{
    if (chunk->block.buffer)
        block_release(&chunk->block);
    vec_free(&chunk->spans);
    map_free(&chunk->advances_by_position);
    vec_free(&chunk->advances);
    free(chunk);
}

void index_free(struct index *index)
{
    vec_foreach (chunk, &index->chunks)
        chunk_free(*chunk);
    vec_free(&index->chunks);
    vec_free(&index->moments);
    vec_free(&index->pending);
    arena_free(&index->pending_bytes);
    map_free(&index->counter_values);
    map_free(&index->lost_samples);
    map_free(&index->deferred);
    arena_free(&index->deferred_bytes);
}

/* A span ends where time runs backward, which is where the recorder went on to another CPU's ring. */
static void extend_spans(struct chunk *chunk, struct instant instant, uint32_t offset, uint32_t size)
{
    struct span *span = chunk->spans.count ? vec_last(&chunk->spans) : NULL;
    bool runs_backward = span && instant.time < span->last.time;
    if (!span || span->count == LONGEST_SPAN || (runs_backward && span->count >= SHORTEST_SPAN)) {
        vec_push(&chunk->spans, (struct span){instant, instant, offset, size, 1});
        return;
    }
    if (!runs_backward)
        span->last = instant;
    else if (instant.time < span->first.time)
        span->first = instant;
    span->size += size;
    span->count++;
}

/* All samples of one counter come through one ring, so file order is their order in time. */
static struct error *note_counters(struct index *index, struct chunk *chunk, const struct event *event,
                                   const struct record *record, uint64_t position)
{
    struct sample_fields fields;
    TRY(sample_decode(event, record, &fields));
    map_set_number(&chunk->advances_by_position, position, chunk->advances.count + 1);
    for (size_t i = 0; i < fields.counter_count; i++) {
        struct counter_value counter = sample_counter(event, &fields, i);
        uint64_t key = event->attr.inherit ? hash_pair(counter.id, (uint32_t)fields.tid) : counter.id;
        uint64_t stored = map_get(&index->counter_values, key).number, last = stored ? stored - 1 : 0;
        vec_push(&chunk->advances, counter.value >= last ? counter.value - last : counter.value);
        map_set_number(&index->counter_values, key, counter.value + 1);
    }
    return NULL;
}

static struct error *note_deferred_callchain(struct index *index, const struct record *record)
{
    const struct event *event = record_event(index->recording, record);
    if (!event)
        return NULL;
    struct sample_fields fields;
    struct deferred_callchain_record deferred;
    TRY(sample_decode_trailer(event, record, &fields));
    TRY(decode_deferred_callchain(record, &deferred));
    size_t size = deferred.callchain_size * sizeof(uint64_t);
    struct deferred_callchain *copy = arena_alloc(&index->deferred_bytes, sizeof *copy + size);
    copy->size = deferred.callchain_size;
    memcpy(copy->addresses, (const void *)deferred.callchain, size);
    map_set_pointer(&index->deferred, hash_pair(deferred.cookie, (uint32_t)fields.tid), copy);
    return NULL;
}

const struct deferred_callchain *index_deferred_callchain(const struct index *index, int32_t tid, uint64_t cookie)
{
    return map_get(&index->deferred, hash_pair(cookie, (uint32_t)tid)).pointer;
}

static struct error *note_loss(struct index *index, const struct record *record)
{
    struct lost_record lost;
    TRY(decode_lost(record, &lost));
    if (record->type == PERF_RECORD_LOST) {
        index->totals->lost_records += lost.count;
        return NULL;
    }
    const struct event *event = record_event(index->recording, record);
    uint64_t key = event ? event->index : 0;
    map_set_number(&index->lost_samples, key, map_get(&index->lost_samples, key).number + lost.count);
    return NULL;
}

static struct error *note_other(struct index *index, const struct record *record, struct instant instant)
{
    if (record->type < RECORD_TYPE_LIMIT && record_type_name(record->type))
        index->totals->records[record->type]++;
    else
        index->totals->unknown_records++;
    if (timeline_wants(record->type)) {
        const uint8_t *copy = arena_copy(&index->pending_bytes, record->bytes, record->size);
        vec_push(&index->pending, (struct pending_record){instant, copy});
    } else if (record->type == RECORD_FINISHED_ROUND) {
        /* The recorder has been round all its rings since it wrote whatever came before the last such record. */
        index->watermark = index->latest_time_of_last_round;
        index->latest_time_of_last_round = index->latest_time;
    } else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        return note_loss(index, record);
    } else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        return note_deferred_callchain(index, record);
    }
    return NULL;
}

static struct error *scan_chunk(struct index *index, struct chunk *chunk)
{
    struct profile_totals *totals = index->totals;
    const struct block block = chunk->block;
    uint64_t samples = 0, exact_samples = 0, first_time = totals->first_sample_time - 1,
             last_time = totals->last_sample_time;
    for (size_t offset = 0; offset < block.size;) {
        struct record record = record_at(block.bytes + offset);
        const struct event *event =
            record.type < RECORD_FIRST_TOOL_TYPE ? record_event(index->recording, &record) : NULL;
        uint64_t stamp = event ? record_time(event, &record) : 0;
        struct instant instant = {index_order_time(index, chunk, stamp), block.position + offset};
        chunk->last_time = max_u64(chunk->last_time, instant.time);
        struct error *error = NULL;
        if (LIKELY(record.type == PERF_RECORD_SAMPLE)) {
            samples++;
            exact_samples += (record.misc & PERF_RECORD_MISC_EXACT_IP) != 0;
            /* One below, so that a missing stamp wraps round and is never the least. */
            first_time = min_u64(first_time, stamp - 1);
            last_time = max_u64(last_time, stamp);
            if (UNLIKELY(!event))
                totals->orphan_samples++;
            else if (UNLIKELY(event->attr.sample_type & PERF_SAMPLE_READ))
                error = note_counters(index, chunk, event, &record, instant.position);
        } else {
            index->latest_time = max_u64(index->latest_time, chunk->last_time);
            error = note_other(index, &record, instant);
        }
        if (UNLIKELY(error))
            return error_at_record(error, instant.position);
        if (index->with_spans)
            extend_spans(chunk, instant, (uint32_t)offset, record.size);
        offset += record.size;
    }
    index->latest_time = max_u64(index->latest_time, chunk->last_time);
    totals->records[PERF_RECORD_SAMPLE] += samples;
    totals->exact_samples += exact_samples;
    totals->first_sample_time = first_time + 1;
    totals->last_sample_time = last_time;
    return NULL;
}

static int compare_pending(const void *left, const void *right)
{
    const struct pending_record *a = left, *b = right;
    return instant_before(b->instant, a->instant) - instant_before(a->instant, b->instant);
}

static struct error *advance_timeline(struct index *index)
{
    vec_sort(&index->pending, compare_pending);
    struct arena kept_bytes = {0};
    size_t kept = 0;
    struct error *error = NULL;
    for (size_t i = 0; i < index->pending.count && !error; i++) {
        struct pending_record pending = index->pending.items[i];
        struct record record = record_at(pending.bytes);
        if (pending.instant.time > index->watermark) {
            pending.bytes = arena_copy(&kept_bytes, record.bytes, record.size);
            index->pending.items[kept++] = pending;
            continue;
        }
        /* A record that came too late for its round holds from now on. */
        bool is_late = index->moments.count && instant_before(pending.instant, *vec_last(&index->moments));
        struct instant instant = is_late ? *vec_last(&index->moments) : pending.instant;
        vec_push(&index->moments, instant);
        uint64_t moment = index->dropped_moments + index->moments.count;
        error = error_at_record(timeline_add(index->timeline, &record, moment), pending.instant.position);
    }
    index->pending.count = kept;
    arena_free(&index->pending_bytes);
    index->pending_bytes = kept_bytes;
    return error;
}

struct moment index_moment(const struct index *index, struct instant instant)
{
    const struct instant *moments = index->moments.items;
    size_t low = 0, high = index->moments.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (instant_before(instant, moments[middle]))
            high = middle;
        else
            low = middle + 1;
    }
    return (struct moment){index->dropped_moments + low, low ? moments[low - 1] : (struct instant){0},
                           low < index->moments.count ? moments[low] : LAST_INSTANT};
}

void index_evict(const struct index *index, size_t first, size_t end)
{
    struct block joined = {0};
    for (size_t i = first; i < end; i++) {
        const struct block *block = &index->chunks.items[i]->block;
        if (joined.size && !joined.buffer && !block->buffer &&
            joined.bytes + joined.size + joined.payload_size == block->bytes) {
            joined.size += joined.payload_size + block->size;
            joined.payload_size = block->payload_size;
        } else {
            block_evict(&joined);
            joined = *block;
        }
    }
    block_evict(&joined);
}

static void drop_complete_chunks(struct index *index)
{
    size_t kept = 0;
    vec_foreach (chunk, &index->chunks) {
        (*chunk)->is_from_earlier_round = true;
        if (index_is_complete(index, *chunk))
            chunk_free(*chunk);
        else
            index->chunks.items[kept++] = *chunk;
    }
    index->chunks.count = kept;
}

static bool defers_callchains(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->whole_attr.words[DEFER_CALLCHAIN_WORD] >> DEFER_CALLCHAIN_BIT & 1)
            return true;
    return false;
}

/* A round is long enough to keep all cores busy, and short enough for a live pipe to look live. */
static bool round_is_over(const struct index *index, uint64_t old_watermark, uint64_t bytes, uint64_t started_ms)
{
    if (index->is_live)
        return true;
    if (reader_is_mapped(index->reader) || (index_orders_by_time(index) && index->watermark == old_watermark))
        return false;
    if (defers_callchains(index->recording))
        return bytes >= DEFERRING_ROUND_BYTES;
    return bytes >= ROUND_BYTES || monotonic_ms() - started_ms >= ROUND_MS;
}

struct error *index_next_round(struct index *index)
{
    drop_complete_chunks(index);
    if (index->is_live) {
        index->dropped_moments += index->moments.count;
        index->moments.count = 0;
    }
    uint64_t old_watermark = index->watermark, bytes = 0, started_ms = monotonic_ms();
    do {
        struct block block;
        TRY(reader_next(index->reader, &block));
        if (!block.size) {
            index->is_finished = true;
            index->watermark = UINT64_MAX;
            break;
        }
        struct chunk *chunk = xcalloc(1, sizeof *chunk);
        chunk->block = block;
        chunk->untimed = index->watermark;
        vec_push(&index->chunks, chunk);
        TRY(error_wrap(scan_chunk(index, chunk), "%s", index->name));
        if (index->chunks.count % CHUNKS_PER_EVICTION == 0)
            index_evict(index, index->chunks.count - CHUNKS_PER_EVICTION, index->chunks.count);
        bytes += block.size;
        uint64_t done, total;
        reader_progress(index->reader, &done, &total);
        notify_progress(index->notifier, "reading", done, total);
    } while (!round_is_over(index, old_watermark, bytes, started_ms));
    return error_wrap(advance_timeline(index), "%s", index->name);
}
