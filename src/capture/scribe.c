#include "capture/scribe.h"

#include <time.h>

#include "base/text.h"
#include "capture/build_ids.h"
#include "capture/describe.h"
#include "capture/live_stack.h"
#include "capture/overlap.h"
#include "capture/python_scribe.h"
#include "capture/stamp.h"
#include "capture/synthesize.h"
#include "capture/tracing_formats.h"
#include "capture/waiting_event.h"
#include "capture/waiting_ledger.h"
#include "perfdata/encode_sample.h"
#include "perfdata/marks.h"
#include "runtime/jit_keeper.h"

enum {
    FLUSH_INTERVAL_MS = 240,
    BRANCH_WORDS = 3, /* from, to and flags */
    COMM_LENGTH = 15
};

struct scribe {
    struct scribe_inputs in;
    struct recording *recording; /* as the file has it */
    struct search_options search;
    struct timeline *timeline;
    struct unwinder *unwinder; /* NULL where samples are stored as they come */
    struct overlap_filter overlap;
    struct waiting_ledger *ledger; /* or NULL */
    struct stamper stamper;
    struct python_scribe *python;
    struct jit_keeper jit_keeper;
    struct map hit_modules; /* keyed by index */
    size_t announced_modules;
    struct output records; /* on their way to the writer */
    uint64_t first_sample_time, last_sample_time, last_time;
    uint64_t lost_in_rings; /* as far as LOST records tell */
    uint64_t flushed_at_ms;
    bool is_prepared, round_has_records;
    struct live_stack stack;
};

static bool is_unwound(const struct sampling *sampling, const struct event *opened)
{
    return sampling_unwinds(sampling) && opened->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

static struct recording *stored_events(const struct recording *opened, const struct sampling *sampling)
{
    struct recording *recording = recording_new();
    vec_foreach (item, &opened->events) {
        const struct event *original = *item;
        union event_attr whole = original->whole_attr;
        /* No record depends on it, and perf before 6.0 would refuse the file. */
        whole.attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        if (is_unwound(sampling, original))
            attr_drop_user_stack(&whole.attr, sampling->options->user_registers);
        bool is_waiting = waiting_is_event(original);
        if (is_waiting)
            waiting_attr_for_file(&whole.attr);
        struct event *event = recording_add_event(recording, &whole.attr);
        recording_name_event(recording, event, is_waiting ? WAITING_EVENT_NAME : original->name);
        event->leader = recording->events.items[original->leader->index];
        event->group_size = original->group_size;
        event->group_name = original->group_name;
        vec_foreach (id, &original->ids)
            recording_add_event_id(recording, event, *id);
    }
    return recording;
}

static const struct live_stack *unwind_wait(void *context, const struct sample_fields *sample);

struct scribe *scribe_new(const struct scribe_inputs *inputs)
{
    struct scribe *scribe = xcalloc(1, sizeof *scribe);
    scribe->in = *inputs;
    if (sampling_unwinds(inputs->sampling))
        scribe->unwinder = unwinder_new();
    scribe->recording = stored_events(inputs->counters->recording, inputs->sampling);
    scribe->search.notifier = inputs->options->notifier;
    scribe->timeline = timeline_new(scribe->recording, &scribe->search, true);
    overlap_filter_init(&scribe->overlap, inputs->counters);
    scribe->ledger = waiting_ledger_new(&(struct waiting_ledger_inputs){
        inputs->counters, inputs->python, &scribe->records, &inputs->summary->waiting, unwind_wait, scribe});
    scribe->python = python_scribe_new(inputs->python, &scribe->records, &scribe->recording->events.items[0]->attr,
                                       &inputs->summary->python);
    return scribe;
}

void scribe_free(struct scribe *scribe)
{
    if (scribe->unwinder)
        unwinder_free(scribe->unwinder);
    python_scribe_free(scribe->python);
    timeline_free(scribe->timeline);
    jit_keeper_free(&scribe->jit_keeper);
    overlap_filter_free(&scribe->overlap);
    waiting_ledger_free(scribe->ledger);
    stamper_free(&scribe->stamper);
    map_free(&scribe->hit_modules);
    output_free(&scribe->records);
    recording_free(scribe->recording);
    free(scribe);
}

static struct error *pass_to_writer(struct scribe *scribe)
{
    size_t size = scribe->records.size;
    scribe->records.size = 0;
    return size ? writer_add(scribe->in.writer, scribe->records.data, size) : NULL;
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* FINISHED_ROUND promises that no later record is older than the newest one before the previous FINISHED_ROUND.
 * Only a record that the kernel was still writing can come late, and none takes as long as a round. */
static struct error *flush(struct scribe *scribe)
{
    waiting_ledger_settle(scribe->ledger);
    if (!scribe->in.options->no_build_ids)
        build_ids_announce(scribe->timeline, &scribe->announced_modules, &scribe->records);
    if (scribe->round_has_records)
        encode_finished_round(&scribe->records);
    scribe->round_has_records = false;
    scribe->flushed_at_ms = now_ms();
    TRY(pass_to_writer(scribe));
    return writer_flush(scribe->in.writer);
}

static struct error *add_sideband(struct scribe *scribe, const struct record *record, uint64_t time)
{
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        struct lost_record lost;
        TRY(decode_lost(record, &lost));
        if (record->type == PERF_RECORD_LOST)
            scribe->lost_in_rings += lost.count;
        else
            scribe->in.summary->lost_samples += lost.count;
    } else if (record->type == PERF_RECORD_EXIT) {
        struct task_record task;
        TRY(decode_task(record, &task));
        overlap_filter_forget(&scribe->overlap, task.tid);
    }
    python_watch_notice(scribe->in.python, record);
    struct record stored =
        scribe->in.options->sampling.no_mapping_build_ids ? *record : stamper_apply(&scribe->stamper, record, time);
    output_bytes(&scribe->records, stored.bytes, stored.size);
    if (!timeline_wants(stored.type))
        return NULL;
    TRY(timeline_add(scribe->timeline, &stored, time));
    jit_keeper_watch(&scribe->jit_keeper, scribe->timeline);
    return NULL;
}

static struct error *add_synthesized(void *scribe, const struct record *record)
{
    return add_sideband(scribe, record, 0);
}

/* The counters start inside the exec, a moment before the kernel reports the new name. */
static void name_command(struct scribe *scribe, const struct trailer *trailer)
{
    int32_t pid = scribe->in.command_pid;
    AUTO_FREE char *name = xstrndup(text_base_name(scribe->in.options->command[0]), COMM_LENGTH);
    encode_comm(&scribe->records, &(struct comm_record){.pid = pid, .tid = pid, .name = name}, trailer);
}

static struct error *describe_tasks(struct scribe *scribe, const struct synthesis *synthesis)
{
    const struct target *target = scribe->in.sampling->target;
    if (target->kind == TARGET_CPUS)
        return synthesize_all_processes(synthesis);
    if (target->kind == TARGET_COMMAND)
        name_command(scribe, &synthesis->trailer);
    vec_foreach (pid, &target->processes)
        TRY(synthesize_process(synthesis, *pid));
    vec_foreach (tid, &target->threads)
        TRY(synthesize_process(synthesis, *tid));
    return NULL;
}

static bool samples_kernel(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if (!(*event)->attr.exclude_kernel || (*event)->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL)
            return true;
    return false;
}

struct error *scribe_prepare(struct scribe *scribe)
{
    scribe->is_prepared = true;
    const struct perf_event_attr *tracking = &scribe->recording->events.items[0]->attr;
    const struct synthesis synthesis = {
        .trailer = {.attr = tracking},
        .data_mappings = tracking->mmap_data,
        .namespaces = tracking->namespaces,
        .deliver = add_synthesized,
        .context = scribe,
    };
    if (scribe->unwinder)
        encode_unwinding_marks(&scribe->records, &synthesis.trailer);
    if (scribe->ledger)
        encode_waiting_marks(&scribe->records, &synthesis.trailer);
    TRY(describe_tasks(scribe, &synthesis)); /* first, for they may end */
    if (samples_kernel(scribe->recording))
        TRY(synthesize_kernel(&synthesis));
    if (tracking->cgroup)
        TRY(synthesize_cgroups(&synthesis));
    encode_finished_init(&scribe->records);
    describe_machine(scribe->recording, scribe->in.options->version, scribe->in.options->command_line);
    describe_sampling(scribe->recording, &scribe->in.options->sampling);
    return tracing_formats_store(scribe->recording, scribe->in.events);
}

struct error *scribe_begin(struct scribe *scribe)
{
    if (!scribe->is_prepared)
        TRY(scribe_prepare(scribe));
    TRY(writer_start(scribe->in.writer, scribe->recording));
    return flush(scribe);
}

static void note_hits(struct scribe *scribe, const struct thread_state *thread, const packed_u64 *addresses,
                      size_t count)
{
    const struct mapping *last = NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = addresses[i];
        if (address >= PERF_CONTEXT_MAX || (last && address >= last->start && address < last->end))
            continue;
        last = space_find(thread->space, address);
        if (!last)
            last = space_find(thread->kernel_space, address);
        if (last)
            map_set_number(&scribe->hit_modules, last->module->index, true);
    }
}

static void make_chain(struct scribe *scribe, const struct history *history, const struct sample_fields *sample,
                       const struct thread_state *thread, size_t capacity)
{
    struct live_stack *stack = &scribe->stack;
    stack->keeps_to_chain = history->call_graph == CALL_GRAPH_FRAME_POINTERS;
    stack->most_frames = stack->keeps_to_chain ? history->max_stack : 0;
    live_stack_unwind(stack, scribe->unwinder, sample, thread, capacity);
    python_scribe_join(scribe->python, stack, sample, capacity);
    note_hits(scribe, thread, stack->chain, stack->size);
}

static void add_unwound(struct scribe *scribe, const struct history *history, const struct record *record,
                        const struct sample_fields *sample, const struct thread_state *thread)
{
    const struct live_stack *stack = &scribe->stack;
    uint64_t kept_registers = scribe->in.options->sampling.user_registers;
    make_chain(scribe, history, sample, thread, unwound_sample_capacity(record, sample, kept_registers));
    waiting_ledger_note_chain(scribe->ledger, sample, stack);
    encode_unwound_sample(&scribe->records, record, sample, kept_registers, stack->chain, stack->size);
    scribe->in.summary->stacks++;
    scribe->in.summary->whole_stacks += stack->truncation == TRUNCATION_NONE;
}

static const struct live_stack *unwind_wait(void *context, const struct sample_fields *sample)
{
    struct scribe *scribe = context;
    struct thread_state thread = timeline_thread(scribe->timeline, sample->pid, sample->tid, sample->time);
    make_chain(scribe, &vec_last(&scribe->in.sampling->events)->history, sample, &thread, WAITING_CHAIN_LIMIT);
    return &scribe->stack;
}

static struct error *add_sample(struct scribe *scribe, const struct event *event, const struct record *record)
{
    struct sample_fields sample;
    TRY(sample_decode(event, record, &sample));
    if (!overlap_filter_admits(&scribe->overlap, sample.tid, sample.id))
        return NULL;
    if (scribe->in.summary->samples++ == 0)
        scribe->first_sample_time = sample.time;
    scribe->last_sample_time = max_u64(scribe->last_sample_time, sample.time);

    struct thread_state thread = timeline_thread(scribe->timeline, sample.pid, sample.tid, sample.time);
    note_hits(scribe, &thread, &sample.ip, 1);
    for (size_t i = 0; i < sample.branch_count; i++)
        note_hits(scribe, &thread, sample.branches + i * BRANCH_WORDS, 2);
    if (event->attr.sample_type & PERF_SAMPLE_ADDR)
        note_hits(scribe, &thread, &sample.addr, 1);
    if (is_unwound(scribe->in.sampling, event)) {
        add_unwound(scribe, &scribe->in.sampling->events.items[event->index].history, record, &sample, &thread);
    } else {
        note_hits(scribe, &thread, sample.callchain, sample.callchain_size);
        output_bytes(&scribe->records, record->bytes, record->size);
    }
    return NULL;
}

struct error *scribe_add(struct scribe *scribe, const struct batch *batch)
{
    if (batch->entries.count)
        stamper_note_time(&scribe->stamper, vec_last(&batch->entries)->time);
    vec_foreach (entry, &batch->entries) {
        struct record record = batch_record(batch, entry);
        if (!waiting_ledger_takes(scribe->ledger, entry, &record))
            TRY(record.type == PERF_RECORD_SAMPLE ? add_sample(scribe, entry->event, &record)
                                                  : add_sideband(scribe, &record, entry->time));
        TRY(pass_to_writer(scribe));
        scribe->last_time = max_u64(scribe->last_time, entry->time);
        scribe->round_has_records = true;
    }
    return scribe->round_has_records && now_ms() - scribe->flushed_at_ms >= FLUSH_INTERVAL_MS ? flush(scribe) : NULL;
}

/* A LOST record comes with the next record that fits, so the last loss may have had none. Like perf, sear ends with
 * the whole loss of each counter in a LOST_SAMPLES record. */
static void add_loss_totals(struct scribe *scribe)
{
    uint64_t total = 0;
    vec_foreach (counter, &scribe->in.counters->all) {
        uint64_t lost = counter_read_lost(counter);
        const struct event *event = scribe->recording->events.items[counter->event];
        if (lost)
            encode_lost_samples(&scribe->records, lost,
                                &(struct trailer){.attr = &event->attr, .time = scribe->last_time, .id = counter->id});
        total += lost;
    }
    scribe->in.summary->lost_samples += max_u64(total, scribe->lost_in_rings);
}

static bool was_hit(void *context, const struct module *module)
{
    const struct scribe *scribe = context;
    return map_get(&scribe->hit_modules, module->index).number;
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
    build_ids_collect(scribe->timeline, &collection, scribe->recording);
    if (options->build_id_cache)
        jit_keeper_store(&scribe->jit_keeper, options->build_id_cache, scribe->recording, options->notifier);
}

static void count_waiting_samples(struct scribe *scribe)
{
    struct recorder_summary *summary = scribe->in.summary;
    if (summary->waiting.samples && (!summary->samples || summary->waiting.first_time < scribe->first_sample_time))
        scribe->first_sample_time = summary->waiting.first_time;
    scribe->last_sample_time = max_u64(scribe->last_sample_time, summary->waiting.last_time);
    summary->samples += summary->waiting.samples;
}

struct error *scribe_finish(struct scribe *scribe)
{
    add_loss_totals(scribe);
    TRY(flush(scribe));
    if (!scribe->in.options->no_build_ids)
        collect_build_ids(scribe);
    count_waiting_samples(scribe);
    describe_sample_times(scribe->recording, scribe->first_sample_time, scribe->last_sample_time);
    TRY(writer_finish(scribe->in.writer));
    scribe->in.summary->file_size = writer_totals(scribe->in.writer).file_bytes;
    return NULL;
}
