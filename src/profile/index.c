#include "profile/index.h"

#include "base/clock.h"
#include "base/search.h"
#include "perfdata/sideband.h"
#include "profile/scout.h"

enum {
    ROUND_BYTES = 4 << 20,
    ROUND_MS = 100,
    FAULT_AROUND = 68 << 10, /* the kernel's 64 KiB, and a page that two blocks share */
    CHUNKS_PER_SWEEP = 32,
    SWEEP_LAG_PER_WORKER = 16,
    /* A deferred call chain comes when its thread leaves the kernel, which may be many rounds after its sample. */
    DEFERRING_ROUND_BYTES = 256 << 20,
    DEFER_CALLCHAIN_WORD = 5,
    DEFER_CALLCHAIN_BIT = 38,
};

void index_free(struct index *index)
{
    vec_foreach (chunk, &index->chunks)
        chunk_free(*chunk);
    vec_free(&index->chunks);
    for (unsigned i = 0; index->digest_memory && i < index->workers; i++)
        arena_free(&index->digest_memory[i]);
    free(index->digest_memory);
    vec_free(&index->moments);
    vec_free(&index->pending);
    arena_free(&index->pending_bytes);
    map_free(&index->counter_values);
    map_free(&index->lost_samples);
    map_free(&index->deferred);
    arena_free(&index->deferred_bytes);
}

/* All samples of one counter come through one ring, so file order is their order in time. */
static struct error *note_counters(struct index *index, struct chunk *chunk, const struct record *record,
                                   uint64_t position)
{
    const struct event *event = record_event(index->recording, record);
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

static struct error *take_notice(struct index *index, struct chunk *chunk, const struct notice *notice)
{
    const struct record whole = record_at(notice->bytes), *record = &whole;
    struct instant instant = {index_order_time(index, chunk, notice->time), notice->position};
    index->latest_time = max_u64(index->latest_time, notice->latest_time);
    if (record->type == PERF_RECORD_SAMPLE)
        return note_counters(index, chunk, record, notice->position);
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

static void add_totals(struct profile_totals *totals, const struct survey *survey)
{
    for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        totals->records[type] += survey->records[type];
    totals->unknown_records += survey->unknown_records;
    totals->exact_samples += survey->exact_samples;
    totals->orphan_samples += survey->orphan_samples;
    totals->first_sample_time = min_u64(totals->first_sample_time - 1, survey->before_first_sample_time) + 1;
    totals->last_sample_time = max_u64(totals->last_sample_time, survey->last_sample_time);
}

static struct error *take_survey(struct index *index, struct survey *survey)
{
    struct chunk *chunk = TAKE(survey->chunk);
    vec_push(&index->chunks, chunk);
    chunk->untimed = index->watermark;
    vec_foreach (span, &chunk->spans)
        if (!span->first.time)
            span->first.time = span->last.time = index_order_time(index, chunk, 0);
    vec_foreach (notice, &survey->notices)
        TRY(error_at_record(take_notice(index, chunk, notice), notice->position));
    index->latest_time = max_u64(index->latest_time, chunk->last_time);
    add_totals(index->totals, survey);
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
    size_t passed = PARTITION_POINT(i, index->moments.count, !instant_before(instant, moments[i]));
    return (struct moment){index->dropped_moments + passed, passed ? moments[passed - 1] : (struct instant){0},
                           passed < index->moments.count ? moments[passed] : LAST_INSTANT};
}

/* A fault maps the pages around it too, so the edges of the neighbours, which may have been evicted, go as well. */
static struct block part_to_evict(const struct index *index, size_t i, size_t first, size_t end)
{
    struct block block = index->chunks.items[i]->block;
    if (i >= first && i < end)
        return block;
    size_t whole = block.size + block.payload_size, edge = min_u64(whole, FAULT_AROUND);
    return (struct block){block.bytes + (i < first ? whole - edge : 0), edge, .buffer = block.buffer};
}

static void evict_chunks(const struct index *index, size_t first, size_t end)
{
    struct block joined = {0};
    for (size_t i = first - (first > 0); i < min_u64(end + 1, index->chunks.count); i++) {
        const struct block part = part_to_evict(index, i, first, end), *block = &part;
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

/* Where the page cache has large folios, a fault maps up to megabytes that were evicted already. Those would add up
 * along the file, so it is swept again well behind the workers. */
void index_evict(const struct index *index, size_t first, size_t end)
{
    if (first == end)
        return;
    evict_chunks(index, first, end);
    size_t lag = (size_t)index->workers * SWEEP_LAG_PER_WORKER + CHUNKS_PER_SWEEP;
    if (first % CHUNKS_PER_SWEEP == 0 && first >= lag)
        evict_chunks(index, first - lag, first - lag + CHUNKS_PER_SWEEP);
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

static void evict_resident_chunks(struct index *index)
{
    index_evict(index, index->chunks.count - index->resident_chunks, index->chunks.count);
    index->resident_chunks = 0;
}

/* Gives NULL at the end of the recording. */
static struct error *next_survey(struct index *index, struct scout *scout, struct survey **out)
{
    *out = scout_next(scout, index);
    if (*out || index->resident_chunks == CHUNKS_PER_EVICTION)
        evict_resident_chunks(index);
    if (*out)
        return NULL;
    struct block block;
    TRY(reader_next(index->reader, &block));
    if (block.size) {
        *out = survey_new(index, 0, &block);
        index->resident_chunks++;
    }
    return NULL;
}

struct error *index_next_round(struct index *index)
{
    drop_complete_chunks(index);
    if (index->is_live) {
        index->dropped_moments += index->moments.count;
        index->moments.count = 0;
    }
    uint64_t old_watermark = index->watermark, bytes = 0, started_ms = monotonic_ms();
    CLEANUP(scout_free) struct scout scout = {0};
    do {
        CLEANUP(survey_freep) struct survey *survey = NULL;
        TRY(next_survey(index, &scout, &survey));
        if (!survey) {
            index->is_finished = true;
            index->watermark = UINT64_MAX;
            break;
        }
        bytes += survey->chunk->block.size;
        TRY(error_wrap(take_survey(index, survey), "%s", index->name));
        uint64_t done, total;
        reader_progress(index->reader, &done, &total);
        notify_progress(index->notifier, "reading", done, total);
    } while (!round_is_over(index, old_watermark, bytes, started_ms));
    evict_resident_chunks(index);
    return error_wrap(advance_timeline(index), "%s", index->name);
}
