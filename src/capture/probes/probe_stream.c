#include "capture/probes/probe_stream.h"

#include "base/arch.h"
#include "base/text.h"
#include "capture/sampling/counters.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

enum {
    RING_SIZE = 16 << 20,
    ALL_RINGS_LIMIT = 256 << 20,
    RING_MARGIN = 8 << 10, /* a ring with more room than this drops no record */
};

struct probe_stream {
    struct sampling_options options;
    struct sampling sampling;
    ring_set rings;
    struct aux_buffers aux; /* stays empty */
    struct counters counters;
    struct batch batch;
    uint64_t lost_in_rings; /* as far as LOST records tell */
    uint64_t lost_before;   /* when a ring was last found full */
};

static struct error *open_rings(struct probe_stream *stream, const struct probe_stream_options *options)
{
    const id_set *cpus = &options->target->online_cpus;
    struct ring_request request = {cpus, RING_SIZE, 1, options->events->events.items[0].name};
    while (request.size * cpus->count > ALL_RINGS_LIMIT)
        request.size /= 2;
    return rings_open(&stream->rings, &request);
}

struct error *probe_stream_open(const struct probe_stream_options *options, struct probe_stream **out)
{
    CLEANUP(probe_stream_closep) struct probe_stream *stream = xcalloc(1, sizeof *stream);
    stream->options =
        (struct sampling_options){.period = 1,
                                  .no_inherit = options->no_inherit,
                                  .no_mapping_build_ids = true,
                                  .interrupt_registers = UINT64_C(1) << arch_facts(ARCH_HOST)->stack_pointer};
    TRY(sampling_settle(&stream->sampling, &stream->options, options->target, options->events, NULL));
    TRY(open_rings(stream, options));
    TRY(counters_open(&stream->counters, &(struct counters_request){.events = options->events,
                                                                    .cgroups = &(cgroup_list){0},
                                                                    .sampling = &stream->sampling,
                                                                    .rings = &stream->rings,
                                                                    .aux = &stream->aux,
                                                                    .command_pid = options->command_pid,
                                                                    .starts_off = options->starts_off,
                                                                    .may_be_switched = true,
                                                                    .notifier = options->notifier}));
    if (options->target->kind == TARGET_CPUS)
        counters_start_tracking(&stream->counters);
    *out = TAKE(stream);
    return NULL;
}

void probe_stream_close(struct probe_stream *stream)
{
    counters_close(&stream->counters);
    rings_close(&stream->rings);
    sampling_free(&stream->sampling);
    batch_free(&stream->batch);
    free(stream);
}

void probe_stream_switch(const struct probe_stream *stream, const char *event_name, bool is_on)
{
    if (!event_name)
        counters_switch(&stream->counters, NULL, is_on);
    vec_foreach (event, &stream->counters.recording->events)
        if (event_name && text_equals((*event)->name, event_name))
            counters_switch(&stream->counters, *event, is_on);
}

uint64_t probe_stream_lost(const struct probe_stream *stream)
{
    uint64_t sum = 0;
    vec_foreach (counter, &stream->counters.all)
        sum += counter_read_lost(counter);
    return max_u64(sum, stream->lost_in_rings);
}

static struct error *tell_hit(const struct probe_stream *stream, const struct event *event, const struct record *record,
                              bool is_near_loss, const struct probe_listener *listener)
{
    struct sample_fields sample;
    TRY(sample_decode(event, record, &sample));
    const struct probe_hit hit = {
        .event = event->index,
        .tid = sample.tid,
        .cpu = sample.cpu,
        .ancestor = family_ancestor_of(&stream->counters.family, sample.pid, sample.tid),
        .time = sample.time,
        .stack_pointer = sample.interrupt_registers.abi ? sample.interrupt_registers.values[0] : 0,
        .is_near_loss = is_near_loss,
    };
    listener->hit(listener->context, &hit);
    return NULL;
}

static struct error *tell_sideband(struct probe_stream *stream, const struct record *record,
                                   const struct probe_listener *listener)
{
    if (record->type == PERF_RECORD_LOST) {
        struct lost_record lost;
        TRY(decode_lost(record, &lost));
        stream->lost_in_rings += lost.count;
        if (listener->lost)
            listener->lost(listener->context);
    } else if (record->type == PERF_RECORD_EXIT && listener->thread_ended) {
        struct task_record task;
        TRY(decode_task(record, &task));
        listener->thread_ended(listener->context, task.tid);
    } else if (record->type == PERF_RECORD_COMM && listener->thread_ended) {
        struct comm_record comm;
        TRY(decode_comm(record, &comm));
        if (comm.is_exec)
            listener->thread_ended(listener->context, comm.tid);
    }
    return NULL;
}

/* A ring reports a loss only once it has room again, and other rings go on meanwhile. But no loss can begin before
 * a ringful of records. Returns how many of the batch's bytes come before any loss. */
static uint64_t bytes_before_loss(struct probe_stream *stream)
{
    uint64_t size = stream->rings.items[0].size, ringful = size - min_u64(size, RING_MARGIN);
    if (stream->batch.bytes.size <= ringful)
        return UINT64_MAX;
    uint64_t lost_before = stream->lost_before;
    stream->lost_before = probe_stream_lost(stream);
    return stream->lost_before > lost_before ? ringful : UINT64_MAX;
}

void probe_stream_drain(struct probe_stream *stream, const struct probe_listener *listener)
{
    struct batch *batch = &stream->batch;
    batch_drain(batch, &stream->rings, stream->counters.recording);
    batch_sort(batch, 0);
    uint64_t sure_bytes = bytes_before_loss(stream), bytes = 0;
    vec_foreach (entry, &batch->entries) {
        struct record record = batch_record(batch, entry);
        bytes += record.size;
        if (family_admits(&stream->counters.family, entry->event, &record))
            error_free(record.type == PERF_RECORD_SAMPLE
                           ? tell_hit(stream, entry->event, &record, bytes > sure_bytes, listener)
                           : tell_sideband(stream, &record, listener));
    }
    batch_clear(batch);
}
