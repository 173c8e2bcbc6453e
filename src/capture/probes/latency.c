#include "capture/probes/latency.h"

#include "capture/probes/call_watch.h"
#include "capture/urgency.h"
#include "capture/workload.h"

struct session {
    struct target target;
    struct signals signals;
    struct workload workload;
    enum interruption interruption;
};

static bool goes_on(struct session *session, bool has_command)
{
    session->interruption = signals_take(&session->signals, PROBE_DRAIN_INTERVAL_MS);
    if (session->interruption)
        return false;
    if (has_command)
        return workload_is_running(&session->workload);
    return session->target.kind == TARGET_CPUS || target_has_living_task(&session->target);
}

static struct error *watch_calls(struct session *session, const struct latency_options *options,
                                 struct latency_result *result)
{
    bool has_command = options->command[0] != NULL;
    TRY(target_resolve(&session->target, &options->target, has_command, options->notifier));
    TRY(signals_open(&session->signals));
    if (has_command)
        TRY(workload_prepare(&session->workload, &(struct workload_options){options->command}, &session->signals));
    CLEANUP(call_watch_close) struct call_watch watch = {0};
    TRY(call_watch_open(&watch,
                        &(struct call_watch_options){options->file, options->function, &session->target,
                                                     session->workload.pid, options->no_inherit, options->notifier},
                        &result->times));
    if (has_command)
        TRY(workload_release(&session->workload));
    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin();
    while (goes_on(session, has_command))
        call_watch_drain(&watch);
    result->lost_records = call_watch_stop(&watch);
    result->function_count = watch.timer.place_count;
    return NULL;
}

struct error *latency_run(const struct latency_options *options, struct latency_result *result)
{
    struct session session = {0};
    struct error *error = watch_calls(&session, options, result);
    workload_end(&session.workload, &session.signals, session.interruption);
    result->status = session.workload.status;
    signals_close(&session.signals);
    target_free(&session.target);
    if (error || !result->times.durations.count)
        return error;
    CLEANUP(error_freep) struct error *failure = probe_cost_measure(!options->file, &result->cost);
    if (failure)
        notify_warning(options->notifier, "the cost of the probes is unknown: %s", failure->message);
    return NULL;
}
