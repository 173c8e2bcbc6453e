#include "capture/scribe/scribe_file.h"

#include <malloc.h>

#include "base/clock.h"
#include "capture/scribe/build_ids.h"
#include "capture/scribe/describe.h"
#include "perfdata/features.h"

enum {
    SPARE_MODULES = 256,
    SPARE_HEAP = 1 << 20,
    TRIM_INTERVAL_MS = 10000
};

void piece_state_clear(struct piece_state *piece)
{
    vec_free(&piece->recording.build_ids);
    arena_free(&piece->recording.arena);
    map_free(&piece->hit_modules);
    *piece = (struct piece_state){0};
}

static struct error *write_records(struct scribe *scribe)
{
    size_t size = scribe->records.size;
    scribe->records.size = 0;
    scribe->piece.added_bytes += size;
    return size ? writer_add(scribe->in.rotation->writer, scribe->records.data, size) : NULL;
}

struct error *scribe_pass_to_writer(struct scribe *scribe)
{
    if (scribe->flight_log)
        flight_log_exchange(scribe->flight_log, &scribe->records, scribe->last_time);
    else
        census_observe(scribe->census, scribe->records.data, scribe->records.size, scribe->last_time);
    return write_records(scribe);
}

/* Each thread's heap would otherwise stay at the largest size that it ever had. malloc_trim leaves the top of those
 * heaps to free, whose threshold glibc raises whenever a large block is freed, unless it has been set. */
static void give_back_memory(struct scribe *scribe)
{
    mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
    mallopt(M_MMAP_THRESHOLD, SPARE_HEAP);
    malloc_trim(0);
    scribe->trimmed_at_ms = monotonic_ms();
}

/* FINISHED_ROUND promises that no later record is older than the newest one before the previous FINISHED_ROUND.
 * Only a record that the kernel was still writing can come late, and none takes as long as a round. */
struct error *scribe_flush(struct scribe *scribe)
{
    waiting_ledger_settle(scribe->ledger);
    if (!scribe->in.options->no_build_ids)
        build_ids_announce(scribe->timeline, &scribe->piece.announced_modules, &scribe->records);
    if (scribe->round_has_records)
        encode_finished_round(&scribe->records);
    scribe->round_has_records = false;
    scribe->flushed_at_ms = monotonic_ms();
    if (scribe->flushed_at_ms - scribe->trimmed_at_ms >= TRIM_INTERVAL_MS)
        give_back_memory(scribe);
    TRY(scribe_pass_to_writer(scribe));
    return writer_flush(scribe->in.rotation->writer);
}

struct error *scribe_start_file(struct scribe *scribe)
{
    describe_sampling(scribe->recording, &scribe->in.options->sampling);
    if (writer_is_pipe_format(scribe->in.rotation->writer))
        bpf_catalog_store(scribe->bpf, scribe->recording);
    else if (scribe->in.aux->plan.kind)
        features_set(scribe->recording->features, FEATURE_AUXTRACE); /* the index, be it empty */
    scribe->piece.recording = *scribe->recording;
    scribe->piece.recording.arena = (struct arena){0};
    TRY(writer_start(scribe->in.rotation->writer, &scribe->piece.recording));
    CLEANUP(output_free) struct output description = {0};
    aux_buffers_describe(scribe->in.aux, &description);
    return writer_add(scribe->in.rotation->writer, description.data, description.size);
}

/* The size that counts is what the disk gets. */
static uint64_t bytes_in_file(const struct scribe *scribe)
{
    return scribe->in.options->compression_level ? writer_totals(scribe->in.rotation->writer).stored_bytes
                                                 : scribe->piece.added_bytes;
}

struct error *scribe_end_opening(struct scribe *scribe)
{
    TRY(scribe_flush(scribe));
    scribe->piece.opening_bytes = bytes_in_file(scribe);
    return NULL;
}

void piece_state_note_times(struct piece_state *piece, uint64_t first, uint64_t last)
{
    piece->first_sample_time = piece->last_sample_time ? min_u64(piece->first_sample_time, first) : first;
    piece->last_sample_time = max_u64(piece->last_sample_time, last);
}

static bool was_hit(void *context, const struct module *module)
{
    const struct scribe *scribe = context;
    return map_get(&scribe->piece.hit_modules, module->index).number;
}

static void collect_build_ids(struct scribe *scribe)
{
    const struct recorder_options *options = scribe->in.options;
    /* Which binaries a raw stack passes through is not known until it is unwound. */
    bool takes_all = options->all_build_ids || options->sampling.raw_stacks;
    const struct build_ids_options collection = {
        .was_hit = takes_all ? NULL : was_hit,
        .context = scribe,
        .cache_directory = options->build_id_cache,
        .only_lost = options->caches_only_lost,
        .debuginfod_urls = options->debuginfod_urls,
        .notifier = options->notifier,
    };
    build_ids_collect(scribe->timeline, &collection, &scribe->piece.recording);
    if (options->build_id_cache)
        jit_keeper_store(&scribe->jit_keeper, options->build_id_cache, &scribe->piece.recording, options->notifier);
}

static struct error *write_flight_log(struct scribe *scribe)
{
    struct flight_tally tally = flight_log_empty(scribe->flight_log, &scribe->records);
    scribe->overwritten_samples += tally.overwritten;
    scribe->piece.first_sample_time = tally.first_time;
    scribe->piece.last_sample_time = tally.last_time;
    return write_records(scribe);
}

struct error *scribe_finish_file(struct scribe *scribe, bool is_last)
{
    loss_totals_write(&scribe->losses, scribe->in.counters, scribe->recording, scribe->last_time, &scribe->records);
    TRY(scribe_flush(scribe));
    if (!scribe->in.options->no_build_ids)
        collect_build_ids(scribe);
    struct waiting_totals *waiting = &scribe->in.summary->waiting;
    if (waiting->last_time)
        piece_state_note_times(&scribe->piece, waiting->first_time, waiting->last_time);
    waiting->last_time = 0;
    if (scribe->flight_log)
        TRY(write_flight_log(scribe));
    describe_sample_times(scribe->recording, scribe->piece.first_sample_time, scribe->piece.last_sample_time);
    bpf_catalog_store(scribe->bpf, scribe->recording);
    uint64_t size = 0;
    TRY(rotation_finish_file(scribe->in.rotation, is_last, &size));
    scribe->in.summary->file_size += size;
    piece_state_clear(&scribe->piece);
    return NULL;
}

/* A timeline holds on to every binary that ever ran. A new one has only those that the records speak of. */
static struct error *renew_timeline(struct scribe *scribe, const struct output *records)
{
    if (scribe->unwinder) {
        unwinder_free(scribe->unwinder);
        scribe->unwinder = unwinder_new();
    }
    timeline_free(scribe->timeline);
    scribe->timeline = timeline_new(scribe->recording, &scribe->search, true);
    jit_keeper_free(&scribe->jit_keeper);
    scribe->jit_keeper = (struct jit_keeper){0};
    for (size_t offset = 0; offset < records->size;) {
        struct record record = record_at(records->data + offset);
        TRY(timeline_add(scribe->timeline, &record, 0));
        offset += record.size;
    }
    jit_keeper_watch(&scribe->jit_keeper, scribe->timeline);
    scribe->living_modules = timeline_module_count(scribe->timeline);
    return NULL;
}

struct error *scribe_switch_file(struct scribe *scribe)
{
    TRY(scribe_finish_file(scribe, false));
    CLEANUP(map_free) struct map awaited = {0};
    waiting_ledger_carry_over(scribe->ledger, &awaited);
    census_keep_python_names(scribe->census, &awaited);
    python_scribe_forget_names(scribe->python);

    CLEANUP(output_free) struct output opening = {0};
    census_write(scribe->census, &opening);
    encode_finished_init(&opening);
    if (timeline_module_count(scribe->timeline) > 2 * scribe->living_modules + SPARE_MODULES)
        TRY(renew_timeline(scribe, &opening));
    give_back_memory(scribe);
    TRY(scribe_start_file(scribe));
    if (!sampling_overwrites_all(scribe->in.sampling))
        TRY(writer_add(scribe->in.rotation->writer, opening.data, opening.size));
    return scribe_end_opening(scribe);
}

bool scribe_file_is_at_limit(const struct scribe *scribe)
{
    uint64_t limit = scribe->in.options->rotation.largest_file;
    return limit && bytes_in_file(scribe) >= limit;
}

bool scribe_file_is_full(const struct scribe *scribe)
{
    uint64_t limit = scribe->in.options->rotation.size;
    return limit && bytes_in_file(scribe) - scribe->piece.opening_bytes >= limit;
}
