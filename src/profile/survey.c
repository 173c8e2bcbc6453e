#include "profile/survey.h"

enum {
    LONGEST_SPAN = 256,
    LONGEST_LARGE_SPAN = 64,
    LARGE_SPAN_SIZE = 16 << 10,
    SHORTEST_SPAN = 8,
    LARGEST_DIGEST = 32 << 10,
    /* A digest is worth its memory only if it is this many times smaller than its block. */
    LEAST_DIGEST_GAIN = 16,
    LARGE_SAMPLE_SIZE = 1024
};

/* A span ends where time runs backward, which is where the recorder went on to another CPU's ring. */
static inline bool span_takes(const struct span *span, uint64_t time)
{
    if (span->count >= (span->size < LARGE_SPAN_SIZE ? LONGEST_SPAN : LONGEST_LARGE_SPAN) || !time != !span->last.time)
        return false;
    return time >= span->last.time || span->count < SHORTEST_SPAN;
}

/* The open span stays out of the chunk, and so in registers. It is empty at first. */
static inline void extend_spans(struct chunk *chunk, struct span *span, struct instant instant, uint32_t offset,
                                uint32_t size)
{
    if (UNLIKELY(!span->count || !span_takes(span, instant.time))) {
        if (span->count)
            vec_push(&chunk->spans, *span);
        *span = (struct span){instant, instant, offset, size, 1};
        return;
    }
    if (instant.time >= span->last.time)
        span->last = instant;
    else if (instant.time < span->first.time)
        span->first = instant;
    span->size += size;
    span->count++;
}

/* Returns whether the index must see it. */
static bool count_other(struct survey *survey, uint32_t type)
{
    if (type < RECORD_TYPE_LIMIT && record_type_name(type))
        survey->records[type]++;
    else
        survey->unknown_records++;
    return timeline_wants(type) || type == RECORD_FINISHED_ROUND || type == PERF_RECORD_LOST ||
           type == PERF_RECORD_LOST_SAMPLES || type == RECORD_CALLCHAIN_DEFERRED;
}

static void scan(const struct index *index, struct survey *survey)
{
    const struct block block = survey->chunk->block;
    const bool orders_by_time = index_orders_by_time(index), with_spans = index->with_spans;
    uint32_t samples = 0, exact_samples = 0;
    uint64_t before_first = UINT64_MAX, last = 0, latest = 0;
    struct span span = {0};
    for (size_t offset = 0; offset < block.size;) {
        struct record record = record_at(block.bytes + offset);
        const struct event *event =
            record.type < RECORD_FIRST_TOOL_TYPE ? record_event(index->recording, &record) : NULL;
        uint64_t stamp = event ? record_time(event, &record) : 0;
        struct instant instant = {orders_by_time && is_time_stamp(stamp) ? stamp : 0, block.position + offset};
        latest = max_u64(latest, instant.time);
        bool needs_notice;
        if (LIKELY(record.type == PERF_RECORD_SAMPLE)) {
            samples++;
            exact_samples += (record.misc & PERF_RECORD_MISC_EXACT_IP) != 0;
            before_first = min_u64(before_first, stamp - 1);
            last = max_u64(last, stamp);
            if (UNLIKELY(!event))
                survey->orphan_samples++;
            needs_notice = event && event->attr.sample_type & PERF_SAMPLE_READ;
        } else {
            needs_notice = count_other(survey, record.type);
        }
        if (UNLIKELY(needs_notice))
            vec_push(&survey->notices, (struct notice){record.bytes, instant.position, instant.time, latest});
        if (with_spans)
            extend_spans(survey->chunk, &span, instant, (uint32_t)offset, record.size);
        offset += record.size;
    }
    if (span.count)
        vec_push(&survey->chunk->spans, span);
    survey->chunk->last_time = latest;
    survey->records[PERF_RECORD_SAMPLE] = samples;
    survey->exact_samples = exact_samples;
    survey->before_first_sample_time = before_first;
    survey->last_sample_time = last;
}

/* Returns the size of the entry, or 0 if the sample is damaged or finds no room. */
static size_t digest_sample(const struct event *event, const struct record *record, uint64_t offset, uint8_t *out,
                            size_t room)
{
    struct sample_fields fields;
    CLEANUP(error_freep) struct error *damage = sample_decode(event, record, &fields);
    if (damage || room < DIGEST_PREFIX_SIZE)
        return 0;
    size_t size =
        sample_copy_without_stack(event, record, &fields, out + DIGEST_PREFIX_SIZE, room - DIGEST_PREFIX_SIZE);
    memcpy(out, &offset, DIGEST_PREFIX_SIZE);
    return size ? DIGEST_PREFIX_SIZE + size : 0;
}

static void digest(const struct recording *recording, struct chunk *chunk, struct arena *memory)
{
    const struct block *block = &chunk->block;
    uint8_t entries[LARGEST_DIGEST];
    size_t size = 0, room = min_u64(sizeof entries, block->size / LEAST_DIGEST_GAIN);
    struct record record;
    for (size_t offset = 0; offset < block->size; offset += record.size) {
        record = record_at(block->bytes + offset);
        const struct event *event = record.type == PERF_RECORD_SAMPLE ? record_event(recording, &record) : NULL;
        size_t added = event ? digest_sample(event, &record, offset, entries + size, room - size) : 0;
        if (event && !added)
            return;
        size += added;
    }
    chunk->digest = arena_copy(memory, entries, size);
    chunk->digest_size = size;
}

struct survey *survey_new(const struct index *index, unsigned worker, const struct block *block)
{
    struct survey *survey = xcalloc(1, sizeof *survey);
    survey->chunk = xcalloc(1, sizeof *survey->chunk);
    survey->chunk->block = *block;
    survey->chunk->known_events = index->recording->events.count;
    scan(index, survey);
    size_t samples = survey->records[PERF_RECORD_SAMPLE];
    survey->chunk->has_large_samples = samples && block->size / samples >= LARGE_SAMPLE_SIZE;
    if (index->digest_memory && survey->chunk->has_large_samples)
        digest(index->recording, survey->chunk, &index->digest_memory[worker]);
    return survey;
}

void survey_detach(struct survey *survey)
{
    vec_foreach (notice, &survey->notices)
        notice->bytes = arena_copy(&survey->copies, notice->bytes, record_at(notice->bytes).size);
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    if (survey->chunk)
        chunk_free(survey->chunk);
    vec_free(&survey->notices);
    arena_free(&survey->copies);
    free(survey);
}

void chunk_free(struct chunk *chunk)
{
    if (chunk->block.buffer)
        block_release(&chunk->block);
    vec_free(&chunk->spans);
    map_free(&chunk->advances_by_position);
    vec_free(&chunk->advances);
    free(chunk);
}
