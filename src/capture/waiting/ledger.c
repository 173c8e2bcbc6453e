#include "capture/waiting/ledger.h"

#include "base/clock.h"
#include "capture/scribe/overlap.h"
#include "capture/waiting/event.h"
#include "capture/waiting/notes.h"
#include "perfdata/marks.h"

enum {
    SAME_INTERRUPT = 40000, /* from a sample to the switch at the end of its interrupt */
    SETTLING_INTERVAL = 100 * MILLISECOND,
    PART_PER_THREAD = MILLISECOND, /* so all idle threads together give at most a thousand samples a second */
    SPARE_STACKS = 4096,
};

struct waiting_ledger {
    struct waiting_ledger_inputs in;
    const struct event *event, *clock;
    struct map accounts; /* by tid */
    struct overlap_filter overlap;
    struct waiting_samples samples;
    uint64_t time, settled_at, clock_period;
    size_t held_stacks; /* when the others were last forgotten */
    bool is_on, ends_piece;
};

static const struct event *find_clock(const struct recording *recording)
{
    size_t index = 0;
    while (!attr_is_clock(&recording->events.items[index]->attr))
        index++;
    return recording->events.items[index];
}

struct waiting_ledger *waiting_ledger_new(const struct waiting_ledger_inputs *inputs)
{
    const struct event *event = waiting_event_in(inputs->counters->recording);
    if (!event)
        return NULL;
    const struct event *clock = find_clock(inputs->counters->recording);
    uint64_t rate = clock->attr.sample_period;
    struct waiting_ledger *ledger = xmalloc(sizeof *ledger);
    *ledger = (struct waiting_ledger){
        .in = *inputs,
        .event = event,
        .clock = clock,
        .samples = {event, inputs->out, inputs->totals, clock->attr.exclude_kernel},
        .clock_period = clock->attr.freq ? SECOND / max_u64(rate, 1) : rate,
        .is_on = event->attr.enable_on_exec,
    };
    overlap_filter_init(&ledger->overlap, inputs->counters);
    return ledger;
}

void waiting_ledger_free(struct waiting_ledger *ledger)
{
    if (!ledger)
        return;
    map_foreach (entry, &ledger->accounts)
        account_free(entry->value.pointer);
    map_free(&ledger->accounts);
    overlap_filter_free(&ledger->overlap);
    intern_free(&ledger->samples.stacks);
    free(ledger);
}

static struct account *find_account(const struct waiting_ledger *ledger, int32_t tid)
{
    return map_get(&ledger->accounts, (uint32_t)tid).pointer;
}

/* The activity is for a thread that has no account yet. */
static struct account *open_account(struct waiting_ledger *ledger, int32_t pid, int32_t tid,
                                    enum thread_activity activity)
{
    struct account *account = find_account(ledger, tid);
    if (!account) {
        account = account_new(pid, tid, activity, ledger->time);
        map_set_pointer(&ledger->accounts, (uint32_t)tid, account);
    }
    return account;
}

static void settle_account(struct waiting_ledger *ledger, struct account *account, bool is_last)
{
    /* The last samples must come before the record that takes away the thread's name or mappings. */
    uint64_t time = is_last ? max_u64(ledger->time - 1, account->booked_until) : ledger->time;
    uint64_t shortest_part = max_u64(SETTLING_INTERVAL / 2, ledger->accounts.count * PART_PER_THREAD);
    account_settle(account,
                   &(struct settlement){time, ledger->clock_period, shortest_part, is_last, ledger->ends_piece});
    waiting_samples_write(&ledger->samples, account);
}

static void close_account(struct waiting_ledger *ledger, int32_t tid)
{
    struct account *account = find_account(ledger, tid);
    if (!account)
        return;
    settle_account(ledger, account, true);
    account_free(account);
    map_set_pointer(&ledger->accounts, (uint32_t)tid, NULL);
    overlap_filter_forget(&ledger->overlap, tid);
}

/* Those of one process, or all for 0. */
static void close_accounts(struct waiting_ledger *ledger, int32_t pid)
{
    AUTO_VEC VEC(int32_t) tids = {0};
    map_foreach (entry, &ledger->accounts) {
        const struct account *account = entry->value.pointer;
        if (!pid || account->pid == pid)
            vec_push(&tids, account->tid);
    }
    vec_foreach (tid, &tids)
        close_account(ledger, *tid);
}

static void settle_all(struct waiting_ledger *ledger)
{
    map_foreach (entry, &ledger->accounts)
        settle_account(ledger, entry->value.pointer, false);
    ledger->settled_at = ledger->time;
}

struct stack_move {
    const struct intern_table *from;
    struct intern_table *to;
};

static uint32_t move_stack(void *context, uint32_t stack)
{
    const struct stack_move *move = context;
    if (stack == STACK_UNKNOWN)
        return stack;
    struct interned chain = move->from->values.items[stack - 1];
    return intern(move->to, chain.bytes, chain.size) + 1;
}

static void forget_unheld_stacks(struct waiting_ledger *ledger)
{
    CLEANUP(intern_free) struct intern_table old = ledger->samples.stacks;
    ledger->samples.stacks = (struct intern_table){0};
    struct stack_move move = {&old, &ledger->samples.stacks};
    map_foreach (entry, &ledger->accounts)
        account_renumber(entry->value.pointer, (struct renumbering){move_stack, &move});
    ledger->held_stacks = ledger->samples.stacks.values.count;
}

void waiting_ledger_settle(struct waiting_ledger *ledger)
{
    if (!ledger)
        return;
    settle_all(ledger);
    ledger->samples.earliest_time = ledger->time;
    if (ledger->samples.stacks.values.count > 2 * ledger->held_stacks + SPARE_STACKS)
        forget_unheld_stacks(ledger);
}

void waiting_ledger_end_piece(struct waiting_ledger *ledger)
{
    if (!ledger)
        return;
    ledger->ends_piece = true;
    settle_all(ledger);
    ledger->ends_piece = false;
}

static void list_addresses(const uint64_t *chain, size_t size, struct map *addresses)
{
    for (size_t i = 0; i < size; i++)
        map_set_number(addresses, chain[i], true);
}

void waiting_ledger_carry_over(struct waiting_ledger *ledger, struct map *addresses)
{
    if (!ledger)
        return;
    forget_unheld_stacks(ledger);
    map_foreach (entry, &ledger->accounts) {
        const struct account *account = entry->value.pointer;
        list_addresses(account->last_chain.items, account->last_chain.count, addresses);
    }
    vec_foreach (chain, &ledger->samples.stacks.values)
        list_addresses(chain->bytes, chain->size / sizeof(uint64_t), addresses);
}

static void look_for_python(struct account *account, const struct live_stack *stack)
{
    for (size_t i = 0; i < stack->size && !account->has_python; i++)
        account->has_python = is_python_mark(stack->chain[i]);
}

static uint32_t keep_outline(struct waiting_ledger *ledger, const struct account *account,
                             const struct sample_fields *sample)
{
    const struct live_stack *stack = ledger->in.unwind(ledger->in.context, sample);
    if (account->has_python)
        return waiting_samples_keep_python_outline(&ledger->samples, stack->chain, stack->size, stack->kernel_size);
    return waiting_samples_keep_stack(&ledger->samples, stack->chain, stack->size);
}

static uint32_t keep_stack(struct waiting_ledger *ledger, struct account *account, const struct sample_fields *sample)
{
    const struct live_stack *stack = ledger->in.unwind(ledger->in.context, sample);
    look_for_python(account, stack);
    return waiting_samples_keep_stack(&ledger->samples, stack->chain, stack->size);
}

static void take_sample(struct waiting_ledger *ledger, const struct event *event, const struct record *record)
{
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(event, record, &sample);
    if (error || sample.tid <= 0 || !overlap_filter_admits(&ledger->overlap, sample.tid, sample.id))
        return;
    struct account *account = open_account(ledger, sample.pid, sample.tid, ACTIVITY_UNSURE);
    if (event == ledger->clock)
        account_add_sample(account, sample.period);
    else
        account->next_outline = keep_outline(ledger, account, &sample);
}

void waiting_ledger_note_chain(struct waiting_ledger *ledger, const struct sample_fields *sample,
                               const struct live_stack *stack)
{
    struct account *account = ledger ? find_account(ledger, sample->tid) : NULL;
    if (!account || stack->size > WAITING_CHAIN_LIMIT)
        return;
    look_for_python(account, stack);
    vec_reserve(&account->last_chain, stack->size);
    memcpy(account->last_chain.items, stack->chain, stack->size * sizeof *stack->chain);
    account->last_chain.count = stack->size;
    account->last_sampled_at = sample->time;
}

/* It is better than an outline only where Python's frames may be missing from that. */
static bool last_chain_shows_preemption(const struct account *account)
{
    return account->activity == ACTIVITY_RUNNABLE && account->since - account->last_sampled_at < SAME_INTERRUPT &&
           (!account->outline || account->has_python);
}

static void take_switch(struct waiting_ledger *ledger, const struct record *record)
{
    static const enum thread_activity activities[] = {
        [SWITCH_IN] = ACTIVITY_RUNNING, [SWITCH_BLOCKED] = ACTIVITY_BLOCKED, [SWITCH_PREEMPTED] = ACTIVITY_RUNNABLE};
    struct thread_switch change;
    if (!waiting_decode_switch(ledger->event, record, &change) ||
        !overlap_filter_admits(&ledger->overlap, change.tid, change.id))
        return;
    struct account *account = open_account(ledger, change.pid, change.tid, ACTIVITY_UNSURE);
    account->cpu = change.cpu;
    account_switch(account, activities[change.kind], ledger->time);
    if (last_chain_shows_preemption(account))
        account_set_stack(account, waiting_samples_keep_stack(&ledger->samples, account->last_chain.items,
                                                              account->last_chain.count));
}

static void take_task(struct waiting_ledger *ledger, const struct record *record)
{
    struct task_record task;
    CLEANUP(error_freep) struct error *error = decode_task(record, &task);
    if (!error && record->type == PERF_RECORD_EXIT)
        close_account(ledger, task.tid);
    else if (!error && ledger->event->attr.inherit)
        open_account(ledger, task.pid, task.tid, ACTIVITY_RUNNABLE);
}

/* The thread that calls exec is the only one left of its process, and takes the number of the first. */
static void take_exec(struct waiting_ledger *ledger, const struct record *record)
{
    struct comm_record comm;
    CLEANUP(error_freep) struct error *error = decode_comm(record, &comm);
    if (error || !comm.is_exec)
        return;
    close_accounts(ledger, comm.pid);
    open_account(ledger, comm.pid, comm.tid, ACTIVITY_RUNNING);
}

static void take_stack(struct waiting_ledger *ledger, struct account *account, const struct record *record)
{
    const struct waiting_note *note = (const void *)record->bytes;
    const uint8_t *rest = record->bytes + sizeof *note;
    struct sample_fields sample = waiting_note_as_sample(note, rest, record->size - sizeof *note);
    if (note->kind == NOTE_SAMPLE) {
        struct record original = record_at(rest);
        error_free(sample_decode(ledger->event, &original, &sample)); /* It has been decoded before. */
        sample.time = note->began_at;
    }
    if (account && account_wants_stack(account, note->began_at))
        account_set_stack(account, keep_stack(ledger, account, &sample));
    else if (ledger->in.python)
        python_reading_free(python_watch_take(ledger->in.python, &sample));
}

static void take_note(struct waiting_ledger *ledger, const struct record *record)
{
    const struct waiting_note *note = (const void *)record->bytes;
    struct account *account = find_account(ledger, note->tid);
    if (note->kind == NOTE_START || note->kind == NOTE_STOP) {
        close_accounts(ledger, 0);
        ledger->is_on = note->kind == NOTE_START;
    } else if (note->kind == NOTE_PRESENT) {
        open_account(ledger, note->pid, note->tid, ACTIVITY_UNSURE);
    } else if (note->kind == NOTE_GONE) {
        close_account(ledger, note->tid);
    } else if (account && note->kind == NOTE_AWAKE) {
        account->seems_awake = true;
    } else if (note->kind == NOTE_STACK || note->kind == NOTE_SAMPLE) {
        take_stack(ledger, account, record);
    } else if (account && note->kind == NOTE_RUN_DELAY) {
        account_set_run_delay(account, note->run_delay);
    }
}

static void take_record(struct waiting_ledger *ledger, const struct event *event, const struct record *record)
{
    if (record->type == PERF_RECORD_SAMPLE && (event == ledger->event || event == ledger->clock))
        take_sample(ledger, event, record);
    else if (record->type == PERF_RECORD_SWITCH && event == ledger->event)
        take_switch(ledger, record);
    else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        take_task(ledger, record);
    else if (record->type == PERF_RECORD_COMM)
        take_exec(ledger, record);
    else if (record->type == PERF_RECORD_LOST)
        map_foreach (entry, &ledger->accounts)
            account_doubt(entry->value.pointer, ledger->time);
}

bool waiting_ledger_takes(struct waiting_ledger *ledger, const struct batch_entry *entry, const struct record *record)
{
    if (!ledger)
        return false;
    ledger->time = max_u64(ledger->time, entry->time);
    if (record->type == RECORD_WAITING_NOTE)
        take_note(ledger, record);
    else if (ledger->is_on)
        take_record(ledger, entry->event, record);
    if (ledger->time - ledger->settled_at >= SETTLING_INTERVAL)
        settle_all(ledger);
    return entry->event == ledger->event && (record->type == RECORD_WAITING_NOTE ||
                                             record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH);
}
