#include "capture/scribe/scribe.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/scribe/describe.h"
#include "capture/scribe/scribe_file.h"
#include "capture/scribe/stored_events.h"
#include "capture/scribe/synthesize.h"
#include "capture/scribe/tracing_formats.h"
#include "perfdata/encode_sample.h"
#include "perfdata/format.h"
#include "perfdata/marks.h"

enum {
    FLUSH_INTERVAL_MS = 240,
    COMM_LENGTH = 15
};

static const struct live_stack *unwind_wait(void *context, const struct sample_fields *sample);

struct scribe *scribe_new(const struct scribe_inputs *inputs)
{
    struct scribe *scribe = xcalloc(1, sizeof *scribe);
    scribe->in = *inputs;
    scribe->trimmed_at_ms = monotonic_ms();
    if (sampling_unwinds(inputs->sampling))
        scribe->unwinder = unwinder_new();
    scribe->recording = stored_events(inputs->counters->recording, inputs->sampling, inputs->events);
    scribe->search.notifier = inputs->options->notifier;
    scribe->timeline = timeline_new(scribe->recording, &scribe->search, true);
    if (inputs->options->rotation.switches || inputs->sampling->flight_size)
        scribe->census = census_new(&scribe->recording->events.items[0]->attr);
    scribe->flight_log =
        flight_log_new(&(struct flight_log_inputs){inputs->sampling, scribe->recording, scribe->census});
    if (events_sample_kernel(scribe->recording))
        scribe->bpf = bpf_catalog_new(&scribe->recording->events.items[0]->attr);
    stamper_init(&scribe->stamper, inputs->options->sampling.clock);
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
    bpf_catalog_free(scribe->bpf);
    flight_log_free(scribe->flight_log);
    census_free(scribe->census);
    piece_state_clear(&scribe->piece);
    vec_free(&scribe->losses.by_counter);
    output_free(&scribe->records);
    recording_free(scribe->recording);
    free(scribe);
}

static struct error *add_sideband(struct scribe *scribe, const struct record *record,
                                  const struct record_origin *origin)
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
    } else if (record->type == PERF_RECORD_AUX) {
        struct cursor in = record_body(record);
        cursor_array(&in, 2, sizeof(uint64_t)); /* the offset and the size */
        scribe->in.summary->trace_gaps += (cursor_u64(&in) & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) != 0;
    }
    scribe->in.summary->throttlings += record->type == PERF_RECORD_THROTTLE;
    python_watch_notice(scribe->in.python, record);
    struct record stored =
        scribe->in.options->sampling.no_mapping_build_ids ? *record : stamper_apply(&scribe->stamper, record, origin);
    output_bytes(&scribe->records, stored.bytes, stored.size);
    if (!timeline_wants(stored.type))
        return NULL;
    TRY(timeline_add(scribe->timeline, &stored, origin->time));
    jit_keeper_watch(&scribe->jit_keeper, scribe->timeline);
    return NULL;
}

static struct error *add_synthesized(void *scribe, const struct record *record)
{
    return add_sideband(scribe, record, &(struct record_origin){0});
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

static struct synthesis synthesis_at(struct scribe *scribe, uint64_t time)
{
    const struct perf_event_attr *tracking = &scribe->recording->events.items[0]->attr;
    return (struct synthesis){
        .trailer = {tracking, time},
        .data_mappings = tracking->mmap_data,
        .namespaces = tracking->namespaces,
        .deliver = add_synthesized,
        .context = scribe,
    };
}

static struct error *describe_tasks_anew(struct scribe *scribe)
{
    const struct synthesis synthesis = synthesis_at(scribe, scribe->last_time);
    TRY(describe_tasks(scribe, &synthesis));
    return scribe_pass_to_writer(scribe);
}

struct error *scribe_prepare(struct scribe *scribe)
{
    scribe->is_prepared = true;
    const struct synthesis synthesis = synthesis_at(scribe, 0);
    if (scribe->unwinder)
        encode_unwinding_marks(&scribe->records, &synthesis.trailer);
    if (scribe->ledger)
        encode_waiting_marks(&scribe->records, &synthesis.trailer);
    TRY(describe_tasks(scribe, &synthesis)); /* first, for they may end */
    if (events_sample_kernel(scribe->recording))
        TRY(synthesize_kernel(&synthesis));
    TRY(bpf_catalog_synthesize(scribe->bpf, &synthesis));
    if (synthesis.trailer.attr->cgroup)
        TRY(synthesize_cgroups(&synthesis));
    encode_finished_init(&scribe->records);
    describe_machine(scribe->recording, scribe->in.options->version, scribe->in.options->command_line);
    return tracing_formats_store(scribe->recording, scribe->in.events);
}

struct error *scribe_begin(struct scribe *scribe)
{
    if (!scribe->is_prepared)
        TRY(scribe_prepare(scribe));
    TRY(scribe_start_file(scribe));
    return scribe_end_opening(scribe);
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
            map_set_number(&scribe->piece.hit_modules, last->module->index, true);
    }
}

/* Only the C library's threads are sure to stay on the stack that they start on. 0 for any other. A main thread
 * enters the library from the program's own root. */
static uint64_t root_of_thread(const struct live_stack *stack, const struct thread_state *thread, bool is_main)
{
    if (stack->truncation != TRUNCATION_NONE || stack->user_depth <= is_main ||
        stack->places.count != stack->user_depth)
        return 0;
    const struct mapping *root = space_find(thread->space, stack->chain[stack->size - 1 - is_main]);
    return root && text_starts_with(root->module->name, "libc.") ? stack->stack_pointers[stack->user_depth - 1] : 0;
}

static void make_chain(struct scribe *scribe, const struct history *history, const struct sample_fields *sample,
                       const struct thread_state *thread, size_t capacity)
{
    struct live_stack *stack = &scribe->stack;
    stack->keeps_to_chain = history->call_graph == CALL_GRAPH_FRAME_POINTERS;
    stack->most_frames = stack->keeps_to_chain ? history->max_stack : 0;
    live_stack_unwind(stack, scribe->unwinder, sample, thread, capacity);
    stack_tops_learn(scribe->in.stack_tops, sample, root_of_thread(stack, thread, sample->tid == sample->pid));
    python_scribe_join(scribe->python, stack, sample, capacity);
    note_hits(scribe, thread, stack->chain, stack->size);
}

static bool is_whole(const struct live_stack *stack)
{
    for (size_t i = 0; i < stack->size; i++)
        if (is_python_gap(stack->chain[i]))
            return false;
    return stack->truncation == TRUNCATION_NONE;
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
    scribe->in.summary->whole_stacks += is_whole(stack);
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
    int32_t excluded_pid = scribe->in.events->events.items[event->index].excluded_pid;
    if ((excluded_pid && sample.pid == excluded_pid) || !overlap_filter_admits(&scribe->overlap, sample.tid, sample.id))
        return NULL;
    scribe->in.summary->samples++;
    piece_state_note_times(&scribe->piece, sample.time, sample.time);

    struct thread_state thread = timeline_thread(scribe->timeline, sample.pid, sample.tid, sample.time);
    note_hits(scribe, &thread, &sample.ip, 1);
    for (size_t i = 0; i < sample.branch_count; i++)
        note_hits(scribe, &thread, sample.branches + i * BRANCH_WORDS, 2);
    if (event->attr.sample_type & PERF_SAMPLE_ADDR)
        note_hits(scribe, &thread, &sample.addr, 1);
    if (event_is_unwound(scribe->in.sampling, event)) {
        add_unwound(scribe, &scribe->in.sampling->events.items[event->index].history, record, &sample, &thread);
    } else {
        note_hits(scribe, &thread, sample.callchain, sample.callchain_size);
        output_bytes(&scribe->records, record->bytes, record->size);
    }
    return NULL;
}

/* A decoder must have a thread's trace by the time that it learns of the thread's end. */
static struct error *add_traces(struct scribe *scribe, const struct batch *batch)
{
    vec_foreach (trace, &batch->traces) {
        struct record record = record_at(batch->bytes.data + trace->offset);
        TRY(writer_add_with_payload(scribe->in.rotation->writer, record.bytes, record.bytes + record.size,
                                    trace->payload_size));
        scribe->piece.added_bytes += record.size + trace->payload_size;
        scribe->in.summary->trace_bytes += trace->payload_size;
    }
    return NULL;
}

bool scribe_wants_no_more(const struct scribe *scribe)
{
    return __atomic_load_n(&scribe->in.summary->reached_size_limit, __ATOMIC_RELAXED);
}

static bool reaches_limit(struct scribe *scribe)
{
    if (scribe_file_is_at_limit(scribe))
        __atomic_store_n(&scribe->in.summary->reached_size_limit, true, __ATOMIC_RELAXED);
    return scribe_wants_no_more(scribe);
}

static struct error *end_piece(struct scribe *scribe)
{
    waiting_ledger_end_piece(scribe->ledger);
    return scribe_switch_file(scribe);
}

struct error *scribe_add(struct scribe *scribe, const struct batch *batch, struct relay *relay)
{
    if (reaches_limit(scribe))
        return NULL;
    TRY(add_traces(scribe, batch));
    vec_foreach (entry, &batch->entries) {
        if (scribe_file_is_full(scribe))
            TRY(end_piece(scribe));
        if (reaches_limit(scribe))
            return NULL;
        batch_prefetch(batch, entry);
        struct record record = batch_record(batch, entry);
        if (bpf_catalog_notice(scribe->bpf, entry->event, &record) &&
            !waiting_ledger_takes(scribe->ledger, entry, &record))
            TRY(record.type == PERF_RECORD_SAMPLE
                    ? add_sample(scribe, entry->event, &record)
                    : add_sideband(scribe, &record, &(struct record_origin){entry->time, batch, relay}));
        scribe->last_time = max_u64(scribe->last_time, entry->time);
        TRY(scribe_pass_to_writer(scribe));
        scribe->round_has_records = true;
    }
    if (batch->ends_gap)
        TRY(describe_tasks_anew(scribe));
    if (batch->ends_piece)
        return end_piece(scribe);
    return scribe->round_has_records && monotonic_ms() - scribe->flushed_at_ms >= FLUSH_INTERVAL_MS
               ? scribe_flush(scribe)
               : NULL;
}

struct error *scribe_finish(struct scribe *scribe)
{
    TRY(scribe_finish_file(scribe, true));
    struct recorder_summary *summary = scribe->in.summary;
    summary->samples += summary->waiting.samples - scribe->overwritten_samples;
    summary->lost_samples += max_u64(scribe->losses.sum, scribe->lost_in_rings);
    return NULL;
}
