#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "perfdata/features.h"
#include "profile/internal.h"
#include "profile/repeats.h"
#include "trace/stream.h"

enum {
    LOOK_AHEAD_BYTES = 384,
    LONGEST_LIVE_READING_MS = 50
};

struct error *profile_open(const struct profile_options *options, struct profile **out)
{
    CLEANUP(reader_closep) struct reader *opened = NULL;
    TRY(reader_open(&options->input, &opened));
    TRY(trace_decode_in(opened, &options->trace, &options->search, options->input.notifier));
    struct reader *reader = TAKE(opened);
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->options = *options;
    profile->workers = options->is_frugal ? 1 : parallel_workers();
    profile->resolvers = xcalloc(profile->workers, sizeof *profile->resolvers);
    if (profile->workers > 1 && !options->is_live)
        reader_read_ahead(reader);
    frame_table_init(&profile->frames);
    profile->index = (struct index){
        .reader = reader,
        .recording = reader_recording(reader),
        .timeline = timeline_new(reader_recording(reader), &profile->options.search, options->is_live),
        .is_live = options->is_live,
        .ignores_time = reader_is_diverted(reader),
        .workers = profile->workers,
        .totals = &profile->totals,
        .notifier = options->input.notifier,
        .name = text_equals(options->input.path, "-") ? "standard input" : options->input.path,
    };
    profile->jit_names = jit_names_new(profile->index.recording, &profile->options.search, options->input.path);
    if (options->without_hindsight)
        timeline_forgo_hindsight(profile->index.timeline);
    *out = profile;
    return NULL;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    for (unsigned i = 0; i < profile->workers; i++)
        resolver_free(profile->resolvers[i]);
    free(profile->resolvers);
    frame_table_free(&profile->frames);
    jit_names_free(profile->jit_names);
    index_free(&profile->index);
    timeline_free(profile->index.timeline);
    reader_close(profile->index.reader);
    free(profile);
}

const struct recording *profile_recording(const struct profile *profile)
{
    return profile->index.recording;
}

const struct timeline *profile_timeline(const struct profile *profile)
{
    return profile->index.timeline;
}

const struct profile_totals *profile_totals(const struct profile *profile)
{
    return &profile->totals;
}

struct event_totals profile_event_totals(const struct profile *profile, const struct event *event)
{
    struct event_totals sum = {.lost_samples = map_get(&profile->index.lost_samples, event->index).number};
    for (unsigned i = 0; i < profile->workers; i++) {
        const struct resolver *resolver = profile->resolvers[i];
        if (resolver && event->index < resolver->totals.count) {
            sum.samples += resolver->totals.items[event->index].samples;
            sum.period += resolver->totals.items[event->index].period;
        }
    }
    return sum;
}

bool profile_has_trace(const struct profile *profile)
{
    return reader_is_diverted(profile->index.reader) ||
           features_has(profile_recording(profile)->features, FEATURE_AUXTRACE);
}

bool profile_has_news(const struct profile *profile)
{
    return !profile->index.is_finished && (!profile->index.is_live || reader_is_ready(profile->index.reader));
}

bool profile_has_ended(const struct profile *profile)
{
    return profile->index.is_finished;
}

unsigned profile_workers(const struct profile *profile)
{
    return profile->workers;
}

struct resolver *profile_resolver(struct profile *profile, unsigned worker)
{
    if (!profile->resolvers[worker])
        profile->resolvers[worker] = resolver_new(profile, worker);
    return profile->resolvers[worker];
}

void profile_advance(struct profile *profile, uint64_t jobs)
{
    /* In a stream, reading gives the measure of progress. */
    if (reader_is_mapped(profile->index.reader))
        notify_progress(profile->index.notifier, "resolving samples", ++profile->jobs_done, jobs);
}

static struct error *take_first_failure(struct profile *profile)
{
    struct resolver *first = NULL;
    for (unsigned i = 0; i < profile->workers; i++) {
        struct resolver *resolver = profile->resolvers[i];
        if (resolver && resolver->error && (!first || resolver->error_position < first->error_position))
            first = resolver;
    }
    return first ? error_wrap(TAKE(first->error), "%s", profile->index.name) : NULL;
}

static void warn_of_omissions(const struct profile *profile)
{
    uint64_t guest_samples = 0, stacks_not_begun = 0;
    for (unsigned i = 0; i < profile->workers; i++) {
        guest_samples += profile->resolvers[i] ? profile->resolvers[i]->guest_samples : 0;
        stacks_not_begun += profile->resolvers[i] ? profile->resolvers[i]->stacks_not_begun : 0;
    }
    const struct notifier *notifier = profile->index.notifier;
    if (profile->totals.orphan_samples)
        notify_warning(notifier, "%" PRIu64 " samples belong to no event of the recording, and are left out",
                       profile->totals.orphan_samples);
    if (guest_samples)
        notify_warning(notifier, "%" PRIu64 " samples from inside virtual machines are left out", guest_samples);
    if (stacks_not_begun)
        notify_warning(
            notifier, "%" PRIu64 " stacks could not be unwound: their binaries are missing, or of another architecture",
            stacks_not_begun);
}

static void begin_round(const struct profile *profile, struct resolver *resolver)
{
    if (profile->visitor && resolver_is_outdated(resolver))
        repeats_flush(resolver, profile->visitor);
    resolver_begin_round(resolver);
}

struct error *profile_read(struct profile *profile, struct error *(*work)(void *context), void *context)
{
    notify_progress(profile->index.notifier, "reading", 0, 1);
    uint64_t deadline_ms = profile->index.is_live ? monotonic_ms() + LONGEST_LIVE_READING_MS : UINT64_MAX;
    while (profile_has_news(profile) && monotonic_ms() < deadline_ms) {
        TRY(index_next_round(&profile->index));
        if (profile->index.is_live)
            jit_names_begin_round(profile->jit_names);
        for (unsigned i = 0; i < profile->workers; i++)
            if (profile->resolvers[i])
                begin_round(profile, profile->resolvers[i]);
        TRY(work(context));
        TRY(take_first_failure(profile));
    }
    if (profile_has_ended(profile))
        warn_of_omissions(profile);
    return NULL;
}

static void walk_chunk(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor)
{
    const uint8_t *bytes = chunk->block.bytes;
    for (size_t offset = 0, ahead = 0; offset < chunk->block.size;) {
        struct record record = record_at(bytes + offset);
        while (ahead < min_u64(offset + record.size + LOOK_AHEAD_BYTES, chunk->block.size)) {
            struct record coming = record_at(bytes + ahead);
            resolver_expect(resolver, &coming);
            ahead += coming.size;
        }
        if (record.type == PERF_RECORD_SAMPLE)
            resolver_visit(resolver, chunk, record.bytes, offset, visitor);
        offset += record.size;
    }
}

static void walk_digest(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor)
{
    const uint8_t *end = chunk->digest + chunk->digest_size;
    for (const uint8_t *entry = chunk->digest; entry < end;) {
        struct record coming = record_at(entry + DIGEST_PREFIX_SIZE);
        resolver_expect(resolver, &coming);
        entry = coming.bytes + coming.size;
    }
    for (const uint8_t *entry = chunk->digest; entry < end;) {
        struct record record = record_at(entry + DIGEST_PREFIX_SIZE);
        resolver_visit(resolver, chunk, record.bytes, *(const packed_u64 *)entry, visitor);
        entry = record.bytes + record.size;
    }
}

static size_t job_count(const struct index *index)
{
    return (index->chunks.count + CHUNKS_PER_EVICTION - 1) / CHUNKS_PER_EVICTION;
}

static void walk_chunks(void *context, unsigned worker, size_t job)
{
    struct profile *profile = context;
    const struct index *index = &profile->index;
    size_t first = job * CHUNKS_PER_EVICTION, end = min_u64(first + CHUNKS_PER_EVICTION, index->chunks.count);
    struct resolver *resolver = profile_resolver(profile, worker);
    const struct visitor *visitor = profile->visitor;
    bool has_touched_file = false;
    for (size_t i = first; i < end; i++) {
        const struct chunk *chunk = index->chunks.items[i];
        if (!index_is_complete(index, chunk))
            continue;
        /* Python's frames may stand in for a leaf, and finding them takes the stack. */
        if (chunk->digest && index_is_current(index, chunk) && !resolver->has_python) {
            walk_digest(resolver, chunk, visitor);
            continue;
        }
        if (visitor->takes_repeats && !chunk->has_large_samples && repeats_are_possible(resolver))
            repeats_walk(resolver, chunk, visitor);
        else
            walk_chunk(resolver, chunk, visitor);
        has_touched_file = true;
    }
    if (has_touched_file)
        index_evict(index, first, end);
    profile_advance(profile, job_count(index));
}

static struct error *walk_round(void *context)
{
    const struct profile *profile = context;
    parallel_for(profile->workers, job_count(&profile->index), walk_chunks, context);
    return NULL;
}

static void end_visit(void *context, UNUSED unsigned worker, size_t owner)
{
    const struct profile *profile = context;
    struct resolver *resolver = profile->resolvers[owner];
    if (resolver && profile->visitor->takes_repeats)
        repeats_flush(resolver, profile->visitor);
    if (resolver && profile_has_ended(profile))
        resolver_retire(resolver);
}

struct error *profile_visit(struct profile *profile, const struct visitor *visitor)
{
    if (!visitor->selection->with_stacks && reader_is_mapped(profile->index.reader) && !profile->index.digest_memory)
        profile->index.digest_memory = xcalloc(profile->workers, sizeof *profile->index.digest_memory);
    profile->visitor = visitor;
    struct error *error = profile_read(profile, walk_round, profile);
    if (visitor->takes_repeats || profile_has_ended(profile))
        parallel_for(profile->workers, profile->workers, end_visit, profile);
    profile->visitor = NULL;
    return error;
}

struct error *profile_walk(struct profile *profile, const struct selection *selection,
                           void (*visit)(void *context, unsigned worker, const struct sample *sample), void *context)
{
    return profile_visit(profile, &(struct visitor){selection, visit, context});
}
