#include "capture/recorder.h"

#include <poll.h>

#include "base/text.h"
#include "capture/relay.h"
#include "capture/scribe.h"
#include "capture/synthesize.h"
#include "capture/urgency.h"
#include "capture/workload.h"

/* Also how long a mapped file may go unnoticed, and be deleted before sear has hold of it. */
#define DRAIN_INTERVAL_MS 20

struct recorder {
    const struct recorder_options *options;
    struct event_list events;
    struct target target;
    struct sampling sampling;
    struct signals signals;
    struct writer *writer;
    struct workload workload;
    ring_set rings;
    struct counters counters;
    struct cpu_watch cpu_watch;
    enum interruption interruption;
};

static bool has_command(const struct recorder_options *options)
{
    return options->command && options->command[0];
}

static struct error *understand_options(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    vec_foreach (text, &options->events)
        TRY(event_list_parse(&recorder->events, *text));
    if (!recorder->events.events.count)
        TRY(event_list_parse(&recorder->events, "cycles"));
    const struct target_options *target = &options->target;
    if (target->pids || target->tids || target->cpus || target->all_cpus)
        TRY(synthesize_check_proc());
    TRY(target_resolve(&recorder->target, target, has_command(options), options->notifier));
    return sampling_settle(&recorder->sampling, &options->sampling, &recorder->target, &recorder->events,
                           options->notifier);
}

static struct error *open_rings(struct recorder *recorder)
{
    const id_set *cpus = &recorder->target.online_cpus;
    uint64_t size = recorder->options->sampling.ring_size;
    if (!size)
        size = budget_ring_size(&recorder->sampling.flow, cpus->count);
    struct permissions permissions = permissions_read();
    size = min_u64(size, rings_size_limit(cpus->count, &permissions));
    const struct ring_request request = {
        .cpus = cpus,
        .size = size,
        .wake_up_fraction = budget_wake_up_fraction(&recorder->sampling.flow, size),
        .event_name = recorder->events.events.items[0].name,
        .is_for_whole_cpus = recorder->target.kind == TARGET_CPUS,
    };
    TRY(rings_open(&recorder->rings, &request));
    sampling_fit(&recorder->sampling, recorder->rings.items[0].size, recorder->options->notifier);
    return NULL;
}

static struct error *prepare(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    TRY(understand_options(recorder));
    TRY(signals_open(&recorder->signals));
    if (has_command(options))
        TRY(workload_prepare(&recorder->workload,
                             &(struct workload_options){options->command, text_equals(options->path, "-")},
                             &recorder->signals));
    TRY(writer_open(&(struct writer_options){.path = options->path, .compression_level = options->compression_level},
                    &recorder->writer));
    TRY(open_rings(recorder));
    const struct counters_request request = {
        .events = &recorder->events,
        .sampling = &recorder->sampling,
        .rings = &recorder->rings,
        .command_pid = recorder->workload.pid,
        .notifier = options->notifier,
    };
    return counters_open(&recorder->counters, &request);
}

/* The places in the set of descriptors to wait on. The rings follow. */
enum {
    WATCH_SIGNALS,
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
    if (!(watched[WATCH_TASKS].revents & POLLHUP))
        return true;
    watched[WATCH_TASKS].fd = counters_find_living(&recorder->counters);
    return watched[WATCH_TASKS].fd >= 0;
}

static void drain_until_done(struct recorder *recorder, struct relay *relay)
{
    AUTO_VEC VEC(struct pollfd) watched = {0};
    vec_push(&watched, (struct pollfd){.fd = recorder->signals.fd, .events = POLLIN});
    /* Polling a counter consumes its ring's wake-up, so it has to be waited on for data as well. */
    int task_fd = recorder->target.kind == TARGET_TASKS ? recorder->counters.all.items[0].fd : -1;
    vec_push(&watched, (struct pollfd){.fd = task_fd, .events = POLLIN});
    vec_foreach (ring, &recorder->rings)
        vec_push(&watched, (struct pollfd){.fd = ring->fd, .events = POLLIN});

    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin();
    while (goes_on(recorder, watched.items) && relay_drain(relay, &recorder->rings, recorder->counters.recording)) {
        cpu_watch_refresh(&recorder->cpu_watch);
        poll(watched.items, watched.count, DRAIN_INTERVAL_MS);
    }
}

static struct error *begin_recording(void *scribe)
{
    return scribe_begin(scribe);
}

static struct error *add_to_recording(void *scribe, const struct batch *batch)
{
    return scribe_add(scribe, batch);
}

static struct error *capture(struct recorder *recorder, struct recorder_summary *summary)
{
    const struct scribe_inputs inputs = {
        .options = recorder->options,
        .sampling = &recorder->sampling,
        .counters = &recorder->counters,
        .writer = recorder->writer,
        .command_pid = recorder->workload.pid,
        .summary = summary,
    };
    CLEANUP(scribe_freep) struct scribe *scribe = scribe_new(&inputs);
    summary->misses_kernel = recorder->counters.misses_kernel;
    if (summary->misses_kernel)
        cpu_watch_start(&recorder->cpu_watch, &recorder->target);
    if (recorder->target.kind == TARGET_COMMAND)
        TRY(scribe_prepare(scribe));
    else
        counters_enable(&recorder->counters);
    if (has_command(recorder->options))
        TRY(workload_release(&recorder->workload));

    struct relay *relay;
    TRY(relay_start(&(struct relay_consumer){begin_recording, add_to_recording, scribe}, &relay));
    drain_until_done(recorder, relay);
    counters_disable(&recorder->counters);
    TRY(relay_finish(relay, &recorder->rings, recorder->counters.recording));
    return scribe_finish(scribe);
}

struct error *recorder_run(const struct recorder_options *options, struct recorder_summary *summary)
{
    *summary = (struct recorder_summary){0};
    struct recorder recorder = {.options = options};
    struct error *error = prepare(&recorder);
    if (!error)
        error = capture(&recorder, summary);

    struct cpu_time time_of_tasks = cpu_watch_finish(&recorder.cpu_watch);
    counters_close(&recorder.counters);
    rings_close(&recorder.rings);
    writer_closep(&recorder.writer);
    workload_end(&recorder.workload, &recorder.signals, recorder.interruption);
    summary->status = recorder.workload.status;
    summary->cpu_time = recorder.target.kind == TARGET_COMMAND ? recorder.workload.cpu_time : time_of_tasks;
    signals_close(&recorder.signals);
    target_free(&recorder.target);
    event_list_free(&recorder.events);
    return error;
}
