#include "capture/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/bpf/watch.h"
#include "capture/recorder_events.h"
#include "capture/sampling/cpu_roster.h"
#include "capture/sampling/relay.h"
#include "capture/scribe/loss_totals.h"
#include "capture/scribe/scribe.h"
#include "capture/scribe/synthesize.h"
#include "capture/switchboard.h"
#include "capture/urgency.h"
#include "capture/waiting/event.h"
#include "capture/waiting/watch.h"
#include "capture/workload.h"

/* Also how long a mapped file may go unnoticed, and be deleted before sear has hold of it. */
#define DRAIN_INTERVAL_MS 20

/* Well within what a ring lasts, for times when the rings cannot be waited on. */
#define BLIND_DRAIN_INTERVAL_MS 4

struct recorder {
    struct recorder_options *options; /* a copy, which a hardware trace may change */
    struct event_list events;
    cgroup_list cgroups;
    struct target target;
    struct sampling sampling;
    struct signals signals;
    struct rotation rotation;
    struct workload workload;
    ring_set rings;
    struct aux_buffers aux;
    struct counters counters;
    bpf_watch bpf_watch;
    struct control control;
    struct switchboard switchboard;
    struct cpu_watch cpu_watch;
    struct cpu_roster cpu_roster;
    struct stack_tops stack_tops;
    struct waiting_watch *waiting; /* or NULL */
    struct python_watch *python;
    bool keeps_pace; /* by the clock alone */
    _Atomic enum interruption interruption;
};

static bool has_command(const struct recorder_options *options)
{
    return options->command && options->command[0];
}

static struct error *understand_options(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    TRY(recorder_events_parse(options, &recorder->events, &recorder->cgroups));
    const struct target_options *target = &options->target;
    if (target->pids || target->tids || target->cpus || target->all_cpus || target->user)
        TRY(synthesize_check_proc());
    TRY(target_resolve(&recorder->target, target, has_command(options), options->notifier));
    if (recorder->cgroups.count && recorder->target.kind != TARGET_CPUS)
        return error_hint(error_new("-G picks from what runs on whole CPUs"), "Add -a or -C, and name no task.");
    TRY(waiting_add_events(&recorder->events, &options->sampling, &recorder->target, options->notifier));
    TRY(aux_plan_make(&recorder->aux.plan, &options->aux, &recorder->options->sampling, &recorder->events,
                      &recorder->target, options->notifier));
    recorder->options->all_build_ids |= recorder->aux.plan.kind != NULL; /* what ran is known only to a decoder */
    return sampling_settle(&recorder->sampling, &options->sampling, &recorder->target, &recorder->events,
                           options->notifier);
}

static struct error *open_rings(struct recorder *recorder)
{
    const id_set *cpus = &recorder->target.online_cpus;
    uint64_t size = recorder->sampling.ring_size;
    if (!size)
        size = budget_ring_size(&recorder->sampling.flow, cpus->count);
    struct permissions permissions = permissions_read();
    /* Half of what may be locked is left for a hardware trace. */
    size = min_u64(size, rings_size_limit(cpus->count, &permissions) / (recorder->aux.plan.kind ? 2 : 1));
    const struct ring_request request = {
        .cpus = cpus,
        .size = size,
        .wake_up_fraction = budget_wake_up_fraction(&recorder->sampling.flow, size),
        .event_name = recorder->events.events.items[0].name,
        .is_for_whole_cpus = recorder->target.kind == TARGET_CPUS,
        .clock = recorder->options->sampling.clock,
    };
    TRY(rings_open(&recorder->rings, &request));
    vec_foreach (ring, &recorder->rings)
        ring->stack_tops = &recorder->stack_tops;
    sampling_fit(&recorder->sampling, recorder->rings.items[0].size, recorder->options->notifier);
    if (recorder->options->is_verbose)
        notify_warning(recorder->options->notifier, "%zu buffers of %" PRIu64 " KiB, stack copies of up to %u bytes",
                       cpus->count, recorder->rings.items[0].size / 1024, recorder->sampling.flow.stack_size);
    return NULL;
}

/* A reader takes the difference between two such counts, and would give a piece's first sample all before it. */
static struct error *refuse_running_counts(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->attr.sample_type & PERF_SAMPLE_READ)
            return error_hint(
                error_new("the samples of '%s' hold running counts, which are true only in a whole recording",
                          (*event)->name),
                "Leave out :S, or else --switch-output and --overwrite.");
    return NULL;
}

static struct error *check_overwriting(const struct recorder *recorder)
{
    if (recorder->aux.plan.kind)
        return error_hint(error_new("a hardware trace cannot be recorded with overwriting"),
                          "-S keeps only the newest part of a trace.");
    if (recorder->options->rotation.size && sampling_overwrites_all(&recorder->sampling))
        return error_hint(error_new("with --overwrite a file does not grow, so its size cannot say when to switch"),
                          "Give --switch-output a time, or send SIGUSR2.");
    if (recorder->options->rotation.largest_file && sampling_overwrites_all(&recorder->sampling))
        return error_hint(error_new("with --overwrite a file does not grow, so --max-size cannot end the recording"),
                          "-m sets how much --overwrite keeps.");
    return NULL;
}

static bool is_interrupted(void *context)
{
    const struct recorder *recorder = context;
    return recorder->interruption != INTERRUPTION_NONE || signals_ending_is_pending();
}

/* A ring wakes its reader after so many bytes, even if they have been taken. Clocks cannot fill one by surprise. */
static bool can_keep_pace(const struct recorder *recorder)
{
    vec_foreach (event, &recorder->counters.recording->events)
        if (!attr_is_clock(&(*event)->attr) || (*event)->attr.context_switch)
            return false;
    return recorder->sampling.flow.stack_size &&
           budget_is_roomy(&recorder->sampling.flow, recorder->rings.items[0].size);
}

static struct error *prepare(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    TRY(understand_options(recorder));
    if (recorder->sampling.flight_size)
        TRY(check_overwriting(recorder));
    TRY(control_open(&recorder->control, options->control));
    TRY(signals_open(&recorder->signals));
    if (has_command(options))
        TRY(workload_prepare(&recorder->workload,
                             &(struct workload_options){options->command, text_equals(options->path, "-")},
                             &recorder->signals));
    TRY(rotation_open(&recorder->rotation, &options->rotation,
                      &(struct writer_options){.path = options->path,
                                               .compression_level = options->compression_level,
                                               .is_called_off = is_interrupted,
                                               .context = recorder}));
    if (options->aux.takes_snapshots || recorder->sampling.flight_size)
        signals_listen_for_user();
    TRY(open_rings(recorder));
    const struct counters_request request = {
        .events = &recorder->events,
        .cgroups = &recorder->cgroups,
        .starts_off = options->timetable.starts_off,
        .may_be_switched = options->timetable.starts_off || options->control,
        .sampling = &recorder->sampling,
        .rings = &recorder->rings,
        .aux = &recorder->aux,
        .command_pid = recorder->workload.pid,
        .notifier = options->notifier,
    };
    TRY(counters_open(&recorder->counters, &request));
    recorder->keeps_pace = can_keep_pace(recorder);
    bpf_watch_open(&recorder->bpf_watch, &recorder->counters, &request);
    cpu_roster_open(&recorder->cpu_roster, &recorder->counters, &request);
    if (options->rotation.switches || recorder->sampling.flight_size)
        TRY(refuse_running_counts(recorder->counters.recording));
    if (!options->no_python && sampling_unwinds(&recorder->sampling))
        recorder->python = python_watch_new(&recorder->rings, &recorder->counters, options->notifier);
    if (has_command(options))
        python_watch_expect(recorder->python, options->command[0]);
    return NULL;
}

/* The places in the set of descriptors to wait on. The rings follow. */
enum {
    WATCH_SIGNALS,
    WATCH_CONTROL,
    WATCH_TASKS,
    WATCH_RINGS
};

static bool goes_on(struct recorder *recorder, struct pollfd *watched)
{
    if (watched[WATCH_SIGNALS].revents) {
        recorder->interruption = signals_take(&recorder->signals, 0);
        if (recorder->interruption != INTERRUPTION_NONE)
            return false;
        if (has_command(recorder->options) && !workload_is_running(&recorder->workload))
            return false;
    }
    if (watched[WATCH_CONTROL].revents && !switchboard_obey(&recorder->switchboard))
        return false;
    watched[WATCH_CONTROL].fd = control_descriptor(&recorder->control);
    if (!(watched[WATCH_TASKS].revents & POLLHUP))
        return true;
    watched[WATCH_TASKS].fd = counters_find_living(&recorder->counters);
    return watched[WATCH_TASKS].fd >= 0;
}

/* While Python is watched, the descriptors of rings, counters and signals would wake this thread at every sample.
 * That is worth its cost only on a crowded CPU, where a second wake-up makes the scheduler reconsider the first. */
static void await_work(struct recorder *recorder, struct pollfd *watched, size_t count)
{
    bool is_blind = python_watch_is_prompt(recorder->python);
    int limit = switchboard_keep_time(&recorder->switchboard, is_blind ? BLIND_DRAIN_INTERVAL_MS : DRAIN_INTERVAL_MS);
    struct timespec patience = waiting_watch_patience(recorder->waiting, limit);
    if (is_blind) {
        ppoll(watched, python_watch_is_crowded(recorder->python) ? WATCH_TASKS : 0, &patience, NULL);
        poll(watched, WATCH_RINGS, 0);
    } else if (recorder->keeps_pace) {
        ppoll(watched, WATCH_TASKS, &patience, NULL);
        if (watched[WATCH_TASKS].fd >= 0)
            poll(&watched[WATCH_TASKS], 1, 0);
    } else {
        ppoll(watched, count, &patience, NULL);
    }
    for (size_t i = WATCH_RINGS; i < count; i++)
        if (watched[i].revents & POLLHUP) /* a trace buffer whose first task has ended */
            watched[i].fd = -1;
}

static void drain(struct recorder *recorder, struct batch *batch)
{
    bool ends_piece = rotation_is_due(&recorder->rotation);
    batch->ends_piece |= ends_piece;
    if (recorder->options->aux.takes_snapshots)
        recorder->aux.wants_snapshot |= recorder->options->rotation.switches ? ends_piece : signals_take_user();
    size_t first = batch->entries.count;
    if (recorder->waiting)
        waiting_watch_drain(recorder->waiting, batch, &recorder->rings, recorder->switchboard.is_last_on);
    else
        batch_drain(batch, &recorder->rings, recorder->counters.recording);
    family_sift(&recorder->counters.family, batch, first);
    aux_buffers_drain(&recorder->aux, batch, recorder->counters.recording);
}

static void drain_and_readmit(void *context, struct batch *batch)
{
    struct recorder *recorder = context;
    drain(recorder, batch);
    batch->ends_gap |= cpu_roster_readmit(&recorder->cpu_roster);
}

static void drain_last(void *context, struct batch *batch)
{
    struct recorder *recorder = context;
    drain(recorder, batch);
    loss_add_untold(&recorder->counters, &recorder->rings, batch);
}

static void drain_until_done(struct recorder *recorder, struct relay *relay, const struct scribe *scribe)
{
    AUTO_VEC VEC(struct pollfd) watched = {0};
    vec_push(&watched, (struct pollfd){.fd = recorder->signals.fd, .events = POLLIN});
    vec_push(&watched, (struct pollfd){.fd = control_descriptor(&recorder->control), .events = POLLIN});
    /* Polling a counter consumes its ring's wake-up, so it has to be waited on for data as well. */
    int task_fd =
        recorder->target.kind == TARGET_TASKS ? recorder->counters.all.items[recorder->counters.ended].fd : -1;
    vec_push(&watched, (struct pollfd){.fd = task_fd, .events = POLLIN});
    vec_foreach (ring, &recorder->rings)
        vec_push(&watched, (struct pollfd){.fd = ring->fd, .events = POLLIN});
    vec_foreach (ring, &recorder->aux.rings)
        vec_push(&watched, (struct pollfd){.fd = ring->fd, .events = POLLIN});

    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin();
    while (goes_on(recorder, watched.items) && !scribe_wants_no_more(scribe) &&
           relay_drain(relay, &(struct relay_source){drain_and_readmit, recorder})) {
        cpu_watch_refresh(&recorder->cpu_watch);
        cpu_roster_call(&recorder->cpu_roster, false);
        await_work(recorder, watched.items, watched.count);
    }
}

static struct error *begin_recording(void *scribe)
{
    return scribe_begin(scribe);
}

static struct error *add_to_recording(void *scribe, const struct batch *batch, struct relay *relay)
{
    return scribe_add(scribe, batch, relay);
}

static struct error *start(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    recorder->switchboard = (struct switchboard){&recorder->counters,   &options->timetable,
                                                 &recorder->control,    options->notifier,
                                                 monotonic_ms(),        .events = &recorder->events,
                                                 .aux = &recorder->aux, .is_last_on = !options->timetable.starts_off};
    recorder->aux.is_off = options->timetable.starts_off;
    if (options->timetable.starts_off)
        switchboard_announce(&recorder->switchboard, false);
    if (recorder->target.kind == TARGET_CPUS) {
        counters_start_tracking(&recorder->counters);
        if (!options->timetable.starts_off)
            counters_switch(&recorder->counters, NULL, true);
    }
    return has_command(options) ? workload_release(&recorder->workload) : NULL;
}

static struct error *capture(struct recorder *recorder, struct recorder_summary *summary)
{
    const struct scribe_inputs inputs = {
        .options = recorder->options,
        .sampling = &recorder->sampling,
        .events = &recorder->events,
        .counters = &recorder->counters,
        .aux = &recorder->aux,
        .rotation = &recorder->rotation,
        .python = recorder->python,
        .stack_tops = &recorder->stack_tops,
        .command_pid = recorder->workload.pid,
        .summary = summary,
    };
    CLEANUP(scribe_freep) struct scribe *scribe = scribe_new(&inputs);
    summary->has_trace = recorder->aux.plan.kind;
    summary->misses_kernel = recorder->counters.misses_kernel;
    if (summary->misses_kernel)
        cpu_watch_start(&recorder->cpu_watch, &recorder->target);
    /* A thread that already waits is read just once, so its interpreter must be known by then. */
    if (recorder->target.kind == TARGET_COMMAND || recorder->options->sampling.off_cpu)
        TRY(scribe_prepare(scribe));
    recorder->waiting =
        waiting_watch_new(&(struct waiting_watch_inputs){&recorder->sampling, &recorder->counters, recorder->python,
                                                         recorder->workload.pid, recorder->options->notifier});
    TRY(start(recorder));

    struct relay *relay;
    TRY(relay_start(&(struct relay_consumer){begin_recording, add_to_recording, scribe}, &relay));
    drain_until_done(recorder, relay, scribe);
    counters_tell_of_evictions(&recorder->counters, recorder->options->notifier);
    counters_stop(&recorder->counters);
    cpu_roster_call(&recorder->cpu_roster, true);
    recorder->switchboard.is_last_on = false;
    recorder->aux.is_off = true;
    recorder->aux.wants_snapshot |= recorder->options->aux.snapshots_at_exit;
    TRY(relay_finish(relay, &(struct relay_source){drain_last, recorder}));
    summary->always_had_room = rings_had_room(&recorder->rings);
    return scribe_finish(scribe);
}

struct error *recorder_run(const struct recorder_options *options, struct recorder_summary *summary)
{
    *summary = (struct recorder_summary){0};
    struct recorder_options settled = *options;
    struct recorder recorder = {.options = &settled};
    struct error *error = prepare(&recorder);
    if (!error)
        error = capture(&recorder, summary);
    /* A reader that has seen enough of a report is no failure, but one that cuts a recording short is. */
    if (error && error->number == EPIPE)
        error->number = EIO;

    struct cpu_time time_of_tasks = cpu_watch_finish(&recorder.cpu_watch);
    python_watch_free(recorder.python);
    waiting_watch_free(recorder.waiting);
    cpu_roster_close(&recorder.cpu_roster);
    bpf_watch_close(&recorder.bpf_watch);
    aux_buffers_close(&recorder.aux);
    counters_close(&recorder.counters);
    rings_close(&recorder.rings);
    rotation_close(&recorder.rotation);
    workload_end(&recorder.workload, &recorder.signals, recorder.interruption);
    summary->status = recorder.workload.status;
    summary->cpu_time = recorder.target.kind == TARGET_COMMAND ? recorder.workload.cpu_time : time_of_tasks;
    signals_close(&recorder.signals);
    control_close(&recorder.control);
    sampling_free(&recorder.sampling);
    cgroups_free(&recorder.cgroups);
    target_free(&recorder.target);
    event_list_free(&recorder.events);
    return error;
}
