#include "cli/stat_session.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/stat_events.h"
#include "cli/stat_printer.h"

struct session {
    const struct stat_settings *settings;
    struct event_list events;
    cgroup_list cgroups;
    struct target target;
    struct control control;
    struct signals signals;
    struct stat_printer printer;
    struct counting_request request;
    bool was_interrupted;
    bool has_unprinted_runs;
    int status;
};

static struct error *on_interval(void *context, const struct counting_moment *moment)
{
    struct session *session = context;
    return stat_print_interval(&session->printer, moment);
}

static struct error *on_end(void *context, const struct counting_moment *moment)
{
    struct session *session = context;
    const struct workload *workload = moment->workload;
    session->was_interrupted = moment->was_interrupted;
    session->status = workload ? workload->status : 0;
    if (workload && workload->fatal_signal && workload->status && !session->settings->quiet)
        console_say("%s: %s", workload->name, strsignal(workload->fatal_signal));
    stat_printer_add_run(&session->printer, moment);
    session->has_unprinted_runs = true;
    return NULL;
}

/* Scripts wait for these lines of perf's. */
static void on_switch(void *context, const char *event_name, bool on)
{
    const struct session *session = context;
    if (!session->settings->quiet)
        fprintf(stderr, "Event%s%s %s\n", event_name ? " " : "s", event_name ? event_name : "",
                on ? "enabled" : "disabled");
}

static struct error *check_target(const struct session *session)
{
    enum stat_grouping grouping = session->settings->style.grouping;
    enum target_kind kind = session->target.kind;
    if (grouping == STAT_PER_THREAD &&
        (kind == TARGET_COMMAND || (kind == TARGET_CPUS && session->settings->target.cpus)))
        return error_new("--per-thread needs -p, -t or -a, and does not go with -C");
    if (session->cgroups.count && (kind != TARGET_CPUS || grouping == STAT_PER_THREAD))
        return error_hint(error_new("-G counts on whole CPUs only"), "Use -a or -C, without -p, -t or --per-thread.");
    if (grouping != STAT_WHOLE && grouping != STAT_PER_THREAD && kind != TARGET_CPUS)
        return error_hint(error_new("-A and --per-core, --per-socket and their like count on whole CPUs only"),
                          "Use -a or -C, without -p or -t.");
    return NULL;
}

static struct error *choose_target(struct session *session, bool has_command)
{
    struct target_options options = session->settings->target;
    bool names_target = options.pids || options.tids || options.cpus || options.all_cpus;
    if (!names_target && (!has_command || stat_needs_whole_machine(&session->events)))
        options.all_cpus = true;
    TRY(target_resolve(&session->target, &options, has_command, console_notifier(session->settings->quiet)));
    return check_target(session);
}

static struct error *prepare(struct session *session, char *const *command)
{
    const struct stat_settings *settings = session->settings;
    TRY(stat_choose_events(settings, &session->events, &session->cgroups));
    TRY(choose_target(session, command != NULL));
    TRY(control_open(&session->control, settings->control));
    struct counting_request *request = &session->request;
    *request = (struct counting_request){
        .counters = settings->counters,
        .schedule = settings->schedule,
        .command = command,
        .control = &session->control,
        .signals = &session->signals,
        .notifier = console_notifier(settings->quiet),
        .listener = {on_interval, on_end, on_switch, session},
    };
    request->counters.events = &session->events;
    request->counters.cgroups = &session->cgroups;
    request->counters.target = &session->target;
    TRY(stat_printer_open(&session->printer, settings, &request->counters, command));
    return signals_open(&session->signals);
}

static struct error *run_hook(struct session *session, const char *option, const char *text)
{
    if (!text)
        return NULL;
    char *const words[] = {"/bin/sh", "-c", (char *)text, NULL};
    struct workload shell;
    TRY(workload_prepare(&shell, &(struct workload_options){words}, &session->signals));
    TRY(workload_release(&shell));
    enum interruption interruption = INTERRUPTION_NONE;
    while (!interruption && workload_is_running(&shell))
        interruption = signals_take(&session->signals, -1);
    workload_end(&shell, &session->signals, interruption);
    session->was_interrupted |= interruption != INTERRUPTION_NONE;
    if (shell.status && !interruption)
        return error_new("the command of %s, '%s', failed with status %d", option, text, shell.status);
    return NULL;
}

static struct error *run_once(struct session *session)
{
    const struct stat_settings *settings = session->settings;
    TRY(run_hook(session, "--pre", settings->pre_command));
    if (session->was_interrupted)
        return NULL;
    if (settings->syncs)
        sync();
    TRY(counting_run(&session->request));
    return run_hook(session, "--post", settings->post_command);
}

static struct error *print_new_runs(struct session *session)
{
    bool has_any = session->has_unprinted_runs;
    session->has_unprinted_runs = false;
    return has_any ? stat_print_runs(&session->printer) : NULL;
}

static struct error *run_all(struct session *session)
{
    uint64_t wanted = session->settings->run_count;
    for (uint64_t done = 0; (!wanted || done < wanted) && !session->was_interrupted; done++) {
        if (wanted != 1 && session->settings->verbosity)
            console_say("run %" PRIu64, done + 1);
        TRY(run_once(session));
        if (!wanted)
            TRY(print_new_runs(session));
        session->was_interrupted |= signals_take(&session->signals, 0) != INTERRUPTION_NONE;
    }
    return NULL;
}

static void session_free(struct session *session)
{
    signals_close(&session->signals);
    stat_printer_close(&session->printer);
    control_close(&session->control);
    target_free(&session->target);
    cgroups_free(&session->cgroups);
    event_list_free(&session->events);
}

struct error *stat_session_run(const struct stat_settings *settings, char *const *command, int *status)
{
    CLEANUP(session_free) struct session session = {.settings = settings};
    TRY(prepare(&session, command));
    CLEANUP(error_freep) struct error *failure = run_all(&session);
    *status = session.status;
    TRY(print_new_runs(&session));
    return TAKE(failure);
}
