#include "capture/waiting/watch.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/waiting/event.h"
#include "capture/waiting/notes.h"
#include "capture/waiting/proc.h"

enum {
    LOOK_INTERVAL = MILLISECOND,           /* on average */
    QUIET_LOOK_INTERVAL = 8 * MILLISECOND, /* while no thread blocks */
    QUIET_AFTER = 100 * MILLISECOND,
    RUN_DELAY_INTERVAL = 20 * MILLISECOND,
    USUAL_WAKE_UP = 50000,         /* of an idle CPU, in a virtual machine */
    LONGEST_READING = MILLISECOND, /* of each kind in one look, for the rings fill meanwhile */
    REST_PER_WORK = 4,
    FEW_THREADS = 4, /* whose reading needs no rest */
    READINGS_WORTH_A_FILE = 3,
    MOST_OPEN_FILES = 256,
};

struct watched_thread {
    struct thread_id id;
    int fd; /* see proc_open_thread */
    uint64_t switched_at, readings;
    VEC(uint8_t) sample; /* the record of that switch, if Python frames may belong to it */
    bool wants_reading;
    bool is_in_unread, is_in_stirred;
};

typedef VEC(int32_t) tid_queue;

struct waiting_watch {
    struct waiting_watch_inputs in;
    const struct event *event;
    struct map threads; /* by tid */
    tid_queue unread;   /* those that may want their stack read */
    tid_queue stirred;  /* those that got a CPU since their run delay was read */
    struct batch *batch;
    uint64_t look_at, run_delays_at, blocked_at;
    uint64_t woken_at;   /* for the drain that goes on */
    uint64_t created_at; /* 0 after the first drain */
    uint64_t looks;
    int64_t namespace_offset;
    size_t open_files;
    bool is_on, has_warned;
};

static uint64_t now(const struct waiting_watch *watch)
{
    return clock_read_ns(watch->event->attr.clockid) - (uint64_t)watch->namespace_offset;
}

static struct watched_thread *find_or_add(struct waiting_watch *watch, struct thread_id id)
{
    struct watched_thread *thread = map_get(&watch->threads, (uint32_t)id.tid).pointer;
    if (!thread) {
        thread = xcalloc(1, sizeof *thread);
        thread->fd = -1;
        map_set_pointer(&watch->threads, (uint32_t)id.tid, thread);
    }
    thread->id = id;
    return thread;
}

static void thread_free(struct waiting_watch *watch, struct watched_thread *thread)
{
    if (!thread)
        return;
    if (thread->fd >= 0) {
        close(thread->fd);
        watch->open_files--;
    }
    vec_free(&thread->sample);
    free(thread);
}

static void forget(struct waiting_watch *watch, int32_t tid)
{
    thread_free(watch, map_get(&watch->threads, (uint32_t)tid).pointer);
    map_set_pointer(&watch->threads, (uint32_t)tid, NULL);
}

struct waiting_watch *waiting_watch_new(const struct waiting_watch_inputs *inputs)
{
    const struct event *event = waiting_event_in(inputs->counters->recording);
    if (!event)
        return NULL;
    struct waiting_watch *watch = xmalloc(sizeof *watch);
    *watch = (struct waiting_watch){.in = *inputs, .event = event, .is_on = event->attr.enable_on_exec};
    watch->namespace_offset = sample_clock_namespace_offset(inputs->sampling->options->clock);
    watch->created_at = now(watch);
    AUTO_VEC id_set tids = {0};
    target_list_threads(inputs->sampling->target, &tids);
    vec_foreach (tid, &tids)
        find_or_add(watch, (struct thread_id){proc_process_of(*tid), *tid});
    if (inputs->sampling->target->kind == TARGET_COMMAND)
        find_or_add(watch, (struct thread_id){inputs->command_pid, inputs->command_pid});
    /* A timer with slack fires along with the program's own, and would find each sleeper just woken. */
    prctl(PR_SET_TIMERSLACK, 1);
    return watch;
}

void waiting_watch_free(struct waiting_watch *watch)
{
    if (!watch)
        return;
    prctl(PR_SET_TIMERSLACK, 0);
    map_foreach (entry, &watch->threads)
        thread_free(watch, entry->value.pointer);
    map_free(&watch->threads);
    vec_free(&watch->unread);
    vec_free(&watch->stirred);
    free(watch);
}

/* Where the copy of the next note's stack goes. */
static uint8_t *reserve_copy(struct waiting_watch *watch, size_t size)
{
    return (uint8_t *)output_reserve(&watch->batch->bytes, sizeof(struct waiting_note) + size) +
           sizeof(struct waiting_note);
}

static void add_note(struct waiting_watch *watch, struct waiting_note note, size_t copy_size)
{
    struct batch *batch = watch->batch;
    note.header = (struct perf_event_header){RECORD_WAITING_NOTE, 0, (uint16_t)(sizeof note + copy_size)};
    vec_push(&batch->entries,
             (struct batch_entry){watch->created_at ? watch->created_at : now(watch), batch->bytes.size, watch->event});
    output_bytes(&batch->bytes, &note, sizeof note);
    batch->bytes.size += copy_size;
}

static struct waiting_note note_on(const struct watched_thread *thread, enum waiting_note_kind kind)
{
    return (struct waiting_note){.kind = kind, .pid = thread->id.pid, .tid = thread->id.tid};
}

static void enqueue(tid_queue *queue, bool *is_in_queue, int32_t tid)
{
    if (!*is_in_queue)
        vec_push(queue, tid);
    *is_in_queue = true;
}

static void want_reading(struct waiting_watch *watch, struct watched_thread *thread)
{
    thread->wants_reading = true;
    enqueue(&watch->unread, &thread->is_in_unread, thread->id.tid);
}

/* For a thread whose switches have not all been seen. */
static void read_afresh(struct waiting_watch *watch, struct watched_thread *thread)
{
    thread->sample.count = 0;
    want_reading(watch, thread);
    enqueue(&watch->stirred, &thread->is_in_stirred, thread->id.tid);
}

static void follow_switch(struct waiting_watch *watch, const struct record *record)
{
    struct thread_switch change;
    if (!waiting_decode_switch(watch->event, record, &change))
        return;
    struct watched_thread *thread = find_or_add(watch, (struct thread_id){change.pid, change.tid});
    if (change.kind == SWITCH_IN)
        enqueue(&watch->stirred, &thread->is_in_stirred, change.tid);
    if (change.time < thread->switched_at)
        return;
    thread->switched_at = change.time;
    thread->wants_reading = false;
    if (change.kind == SWITCH_IN)
        thread->sample.count = 0;
    if (thread->sample.count || (change.kind == SWITCH_BLOCKED && watch->event->attr.exclude_kernel)) {
        watch->blocked_at = change.time;
        want_reading(watch, thread);
    }
}

static void follow_sample(struct waiting_watch *watch, const struct record *record)
{
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(watch->event, record, &sample);
    if (error || sample.tid <= 0 || record->size > UINT16_MAX - sizeof(struct waiting_note))
        return;
    struct watched_thread *thread = find_or_add(watch, (struct thread_id){sample.pid, sample.tid});
    if (sample.time < thread->switched_at)
        return;
    thread->switched_at = sample.time;
    thread->wants_reading = false;
    vec_reserve(&thread->sample, record->size);
    memcpy(thread->sample.items, record->bytes, record->size);
    thread->sample.count = record->size;
}

static void follow_task(struct waiting_watch *watch, const struct record *record)
{
    struct task_record task;
    CLEANUP(error_freep) struct error *error = decode_task(record, &task);
    if (!error && record->type == PERF_RECORD_EXIT)
        forget(watch, task.tid);
    else if (!error && watch->event->attr.inherit)
        find_or_add(watch, (struct thread_id){task.pid, task.tid});
}

static void drain_and_follow(struct waiting_watch *watch, ring_set *rings)
{
    struct batch *batch = watch->batch;
    size_t first = batch->entries.count;
    batch_drain(batch, rings, watch->in.counters->recording);
    batch_sort(batch, first); /* or a thread that has ended on one CPU would come back with its past on another */
    bool has_lost = false, has_python = python_watch_is_aware(watch->in.python);
    for (size_t i = first; i < batch->entries.count; i++) {
        const struct batch_entry *entry = &batch->entries.items[i];
        struct record record = batch_record(batch, entry);
        if (record.type == PERF_RECORD_SWITCH && entry->event == watch->event)
            follow_switch(watch, &record);
        else if (record.type == PERF_RECORD_SAMPLE && entry->event == watch->event && has_python)
            follow_sample(watch, &record);
        else if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
            follow_task(watch, &record);
        has_lost |= record.type == PERF_RECORD_LOST;
    }
    if (has_lost)
        map_foreach (entry, &watch->threads)
            read_afresh(watch, entry->value.pointer);
}

static void warn_of_refusal(struct waiting_watch *watch, const struct watched_thread *thread)
{
    if (!watch->has_warned)
        notify_warning(watch->in.notifier,
                       "may not read where thread %d waits: that takes the right to trace it "
                       "(see kernel.yama.ptrace_scope), so such waits go under [stack unknown]",
                       thread->id.tid);
    watch->has_warned = true;
}

static void count_reading(struct waiting_watch *watch, struct watched_thread *thread)
{
    if (++thread->readings < READINGS_WORTH_A_FILE || thread->fd >= 0 || watch->open_files == MOST_OPEN_FILES)
        return;
    thread->fd = proc_open_thread(thread->id);
    watch->open_files += thread->fd >= 0;
}

static void read_stack(struct waiting_watch *watch, struct watched_thread *thread)
{
    count_reading(watch, thread);
    struct waiting_note note = note_on(thread, NOTE_STACK);
    note.began_at = now(watch);
    enum thread_finding finding = proc_find_thread(thread->id, thread->fd, &note.registers[0], &note.registers[1]);
    if (finding == THREAD_BLOCKED && note.registers[0]) {
        uint8_t *copy = reserve_copy(watch, STACK_COPY_AMPLE);
        size_t size = proc_copy_stack(thread->id, note.registers[0], copy, STACK_COPY_AMPLE);
        size -= size % sizeof(uint64_t);
        const struct sample_fields sample = waiting_note_as_sample(&note, copy, size);
        python_watch_read(watch->in.python, &sample);
        add_note(watch, note, size);
    } else if (finding == THREAD_AWAKE) {
        add_note(watch, note_on(thread, NOTE_AWAKE), 0);
    } else if (finding == THREAD_GONE) {
        add_note(watch, note_on(thread, NOTE_GONE), 0);
        forget(watch, thread->id.tid);
    } else if (finding == THREAD_FORBIDDEN) {
        warn_of_refusal(watch, thread);
    }
}

/* The reading is filed under the time of the switch, so that the sample's first passage does not find it. */
static void read_python(struct waiting_watch *watch, const struct watched_thread *thread)
{
    struct record record = record_at(thread->sample.items);
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(watch->event, &record, &sample);
    struct waiting_note note = note_on(thread, NOTE_SAMPLE);
    sample.time = note.began_at = thread->switched_at;
    if (error || !python_watch_read(watch->in.python, &sample))
        return;
    memcpy(reserve_copy(watch, record.size), record.bytes, record.size);
    add_note(watch, note, record.size);
}

/* A late look may have got its CPU just because the thread blocked, and would favour the waits that follow work.
 * So such a wait is left for the next look. False to keep the thread in the queue. */
static bool serve_unread(struct waiting_watch *watch, struct watched_thread *thread)
{
    bool is_late = watch->woken_at > watch->look_at + USUAL_WAKE_UP;
    if (thread->wants_reading && is_late && thread->switched_at > watch->look_at)
        return false;
    bool is_wanted = thread->wants_reading;
    thread->wants_reading = thread->is_in_unread = false;
    if (is_wanted && thread->sample.count)
        read_python(watch, thread);
    else if (is_wanted)
        read_stack(watch, thread);
    return true;
}

static bool serve_stirred(struct waiting_watch *watch, struct watched_thread *thread)
{
    thread->is_in_stirred = false;
    struct waiting_note note = note_on(thread, NOTE_RUN_DELAY);
    if (proc_read_run_delay(thread->id, &note.run_delay))
        add_note(watch, note, 0);
    else if (!proc_process_of(thread->id.tid))
        forget(watch, thread->id.tid);
    return true;
}

/* False if time ran out first. */
static bool serve(struct waiting_watch *watch, tid_queue *queue,
                  bool (*serve_thread)(struct waiting_watch *watch, struct watched_thread *thread))
{
    uint64_t deadline = now(watch) + LONGEST_READING;
    bool is_in_time = true;
    size_t kept = 0;
    vec_foreach (tid, queue) {
        struct watched_thread *thread = is_in_time ? map_get(&watch->threads, (uint32_t)*tid).pointer : NULL;
        if (!is_in_time || (thread && !serve_thread(watch, thread)))
            queue->items[kept++] = *tid;
        is_in_time = is_in_time && now(watch) < deadline;
    }
    queue->count = kept;
    return is_in_time;
}

/* The intervals are random, so that no rhythm of the program can keep step with them. */
static void look(struct waiting_watch *watch)
{
    bool is_crowded = watch->unread.count + watch->stirred.count > FEW_THREADS;
    uint64_t work_before = is_crowded ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    bool is_done = serve(watch, &watch->unread, serve_unread);
    if (now(watch) >= watch->run_delays_at) {
        add_note(watch, (struct waiting_note){.kind = NOTE_TIME}, 0);
        if (serve(watch, &watch->stirred, serve_stirred))
            watch->run_delays_at = now(watch) + RUN_DELAY_INTERVAL;
        else
            is_done = false;
    }
    uint64_t rest = is_crowded ? (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - work_before) * REST_PER_WORK : 0;
    uint64_t time = now(watch);
    bool is_quiet = is_done && time - watch->blocked_at > QUIET_AFTER;
    uint64_t interval = max_u64(is_quiet ? QUIET_LOOK_INTERVAL : LOOK_INTERVAL, rest);
    watch->look_at = time + interval / 2 + hash_u64(++watch->looks) % interval;
}

static void turn(struct waiting_watch *watch, bool is_on)
{
    watch->is_on = is_on;
    add_note(watch, (struct waiting_note){.kind = is_on ? NOTE_START : NOTE_STOP}, 0);
    if (!is_on)
        return;
    map_foreach (entry, &watch->threads) {
        struct watched_thread *thread = entry->value.pointer;
        add_note(watch, note_on(thread, NOTE_PRESENT), 0);
        read_afresh(watch, thread);
    }
}

/* The first drain may come late, so what was on from the start is dated back. The second drain of each call brings
 * every switch that came before the end of a reading, and may disprove it. */
void waiting_watch_drain(struct waiting_watch *watch, struct batch *batch, ring_set *rings, bool is_on)
{
    watch->batch = batch;
    if (watch->created_at && is_on && !watch->is_on)
        turn(watch, true);
    watch->created_at = 0;
    watch->woken_at = now(watch);
    drain_and_follow(watch, rings);
    size_t count = batch->entries.count;
    if (is_on != watch->is_on)
        turn(watch, is_on);
    if (now(watch) >= watch->look_at)
        look(watch);
    if (batch->entries.count > count)
        drain_and_follow(watch, rings);
}

struct timespec waiting_watch_patience(const struct waiting_watch *watch, int limit_ms)
{
    uint64_t patience = (uint64_t)limit_ms * MILLISECOND;
    if (watch)
        patience = min_u64(patience, watch->look_at - min_u64(watch->look_at, now(watch)));
    return timespec_of_ns(patience);
}
