#include "capture/counting/run.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/counting/probes.h"
#include "capture/counting/times.h"
#include "capture/probes/probe_stream.h"

#define NEVER UINT64_MAX

/* No descriptor tells of a thread's end on every kernel, so sear looks this often. */
#define TASK_CHECK_NS (20 * MILLISECOND)

/* Late intervals are made up for, so that their number follows the clock; but not after a suspension. */
#define LONGEST_LAG_NS SECOND

struct run {
    const struct counting_request *request;
    struct workload workload;
    struct counting counting;
    struct tool_times times;
    uint64_t started_at;
    uint64_t delay_due, interval_due, timeout_due, task_check_due;
    uint64_t interval_count;
    enum interruption interruption;
    bool is_over;
};

static uint64_t due_after(uint64_t now, uint64_t milliseconds)
{
    return milliseconds ? now + milliseconds * MILLISECOND : NEVER;
}

static void start_clock(struct run *run)
{
    const struct counting_schedule *schedule = &run->request->schedule;
    run->started_at = monotonic_ns();
    run->delay_due = NEVER;
    run->interval_due = due_after(run->started_at, schedule->interval_ms);
    run->timeout_due = due_after(run->started_at, schedule->timeout_ms);
}

static uint64_t elapsed_ns(const struct run *run)
{
    return run->started_at ? monotonic_ns() - run->started_at : 0;
}

static void switch_and_tell(struct run *run, const char *event_name, bool on)
{
    const struct counting_listener *listener = &run->request->listener;
    if (counting_switch(&run->counting, event_name, on))
        listener->switched(listener->context, event_name, on);
    else
        notify_warning(run->request->notifier, "the control channel names '%s', which is not being counted",
                       event_name);
}

static struct error *start(struct run *run)
{
    const struct counting_request *request = run->request;
    enum target_kind kind = request->counters.target->kind;
    int64_t delay_ms = request->schedule.delay_ms;
    if (request->command)
        TRY(workload_prepare(&run->workload, &(struct workload_options){request->command}, request->signals));
    bool starts_on_exec = kind == TARGET_COMMAND && delay_ms == 0;
    TRY(counting_open(&run->counting, &request->counters, run->workload.pid, starts_on_exec));
    if (kind == TARGET_TASKS)
        run->task_check_due = monotonic_ns();
    if (delay_ms)
        request->listener.switched(request->listener.context, NULL, false);
    if (delay_ms > 0) {
        run->delay_due = due_after(monotonic_ns(), (uint64_t)delay_ms);
    } else {
        tool_times_start(&run->times, &request->counters, &run->workload);
        start_clock(run);
    }
    if (delay_ms == 0 && !starts_on_exec)
        counting_switch(&run->counting, NULL, true);
    return request->command ? workload_release(&run->workload) : NULL;
}

static struct error *read_all(struct run *run, uint64_t elapsed)
{
    TRY(counting_read(&run->counting));
    tool_times_read(&run->times, &run->counting, elapsed);
    return NULL;
}

static bool has_all_intervals(const struct run *run)
{
    uint64_t wanted = run->request->schedule.interval_count;
    return wanted && run->interval_count >= wanted;
}

static struct error *end_interval(struct run *run)
{
    const struct counting_listener *listener = &run->request->listener;
    uint64_t elapsed = elapsed_ns(run), now = run->started_at + elapsed;
    uint64_t period = run->request->schedule.interval_ms * MILLISECOND, lag = now - run->interval_due;
    run->interval_due += period + (lag > LONGEST_LAG_NS ? lag - lag % period : 0);
    run->interval_count++;
    run->is_over = has_all_intervals(run);
    TRY(read_all(run, elapsed));
    return listener->interval(listener->context, &(struct counting_moment){&run->counting, elapsed});
}

static struct error *follow_clock(struct run *run)
{
    const struct counting_request *request = run->request;
    uint64_t now = monotonic_ns();
    if (now >= run->delay_due) {
        tool_times_start(&run->times, &request->counters, &run->workload);
        start_clock(run);
        switch_and_tell(run, NULL, true);
    }
    if (now >= run->task_check_due) {
        run->task_check_due = now + TASK_CHECK_NS;
        cpu_watch_refresh(&run->times.tasks);
        run->is_over = !request->command && !target_has_living_task(request->counters.target);
    }
    run->is_over |= now >= run->timeout_due;
    return !run->is_over && now >= run->interval_due ? end_interval(run) : NULL;
}

/* Ctrl-C reaches the command too, and what it does then is part of its run. A second one ends the wait for that. */
static void follow_signals(struct run *run)
{
    enum interruption interruption = signals_take(run->request->signals, 0);
    bool has_command = run->request->command != NULL;
    if (interruption) {
        run->is_over = interruption == INTERRUPTION_BY_PROCESS || run->interruption || !has_command;
        run->interruption = interruption;
    }
    run->is_over |= has_command && !workload_is_running(&run->workload);
}

static void follow_control(struct run *run)
{
    struct control_command command;
    if (!control_take(run->request->control, &command, run->request->notifier))
        return;
    if (command.verb == CONTROL_ENABLE || command.verb == CONTROL_DISABLE)
        switch_and_tell(run, command.event_name, command.verb == CONTROL_ENABLE);
    if (command.verb == CONTROL_SNAPSHOT)
        notify_warning(run->request->notifier, "the control channel asks for a snapshot, which only record -S takes");
    run->is_over |= command.verb == CONTROL_STOP;
    control_acknowledge(run->request->control);
}

static struct error *wait_and_follow(struct run *run)
{
    uint64_t due = min_u64(min_u64(run->delay_due, run->interval_due), min_u64(run->timeout_due, run->task_check_due));
    if (run->counting.probes)
        due = min_u64(due, due_after(monotonic_ns(), PROBE_DRAIN_INTERVAL_MS));
    uint64_t left = due - min_u64(due, monotonic_ns());
    struct timespec timeout = timespec_of_ns(left);
    struct pollfd signals_and_control[] = {{.fd = run->request->signals->fd, .events = POLLIN},
                                           {.fd = control_descriptor(run->request->control), .events = POLLIN}};
    ppoll(signals_and_control, ARRAY_SIZE(signals_and_control), due == NEVER ? NULL : &timeout, NULL);
    probe_tally_read(run->counting.probes);
    if (signals_and_control[0].revents)
        follow_signals(run);
    if (signals_and_control[1].revents)
        follow_control(run);
    return run->is_over ? NULL : follow_clock(run);
}

static struct error *finish(struct run *run)
{
    const struct counting_request *request = run->request;
    const struct counting_listener *listener = &request->listener;
    counting_switch(&run->counting, NULL, false);
    struct counting_moment moment = {&run->counting, elapsed_ns(run), .was_interrupted = run->interruption};
    workload_end(&run->workload, request->signals, INTERRUPTION_NONE);
    TRY(read_all(run, moment.elapsed_ns));
    if (request->schedule.interval_ms && !has_all_intervals(run))
        TRY(listener->interval(listener->context, &moment));
    moment.workload = request->command ? &run->workload : NULL;
    return listener->end(listener->context, &moment);
}

static void run_free(struct run *run)
{
    workload_end(&run->workload, run->request->signals, INTERRUPTION_NONE);
    tool_times_free(&run->times);
    counting_close(&run->counting);
}

struct error *counting_run(const struct counting_request *request)
{
    CLEANUP(run_free) struct run run = {.request = request};
    run.delay_due = run.interval_due = run.timeout_due = run.task_check_due = NEVER;
    TRY(start(&run));
    while (!run.is_over)
        TRY(wait_and_follow(&run));
    return finish(&run);
}
