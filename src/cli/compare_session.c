#include "cli/compare_session.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "capture/counting/timed_run.h"
#include "cli/console.h"

enum {
    DEFAULT_SECONDS = 5,
    FEWEST_TIMED_RUNS = 12,
    MOST_DEFAULT_RUNS = 200,
    PEAK_JITTER = 1 << 20,
    LARGEST_SHELL = 4 << 20
};

struct session {
    struct compare_plan *plan;
    struct comparison *comparison;
    struct target target;
    struct signals signals;
    uint64_t seed;
    uint64_t least_true_peak;
};

static void session_free(struct session *session)
{
    signals_close(&session->signals);
    target_free(&session->target);
}

struct error *compare_add_metrics(const struct compare_plan *plan, struct comparison *comparison)
{
    vec_push(&comparison->metrics, (struct metric){"wall-time", METRIC_NANOSECONDS});
    vec_push(&comparison->metrics, (struct metric){"cpu-time", METRIC_NANOSECONDS});
    vec_push(&comparison->metrics, (struct metric){"peak-memory", METRIC_BYTES});
    for (size_t i = 0; i < plan->events.events.count; i++) {
        const struct event_spec *event = &plan->events.events.items[i];
        if (event->tool)
            return error_new("'%s' is no counter: wall time and CPU time are always compared", event->name);
        if (event->first_alike == i)
            vec_push(&comparison->metrics,
                     (struct metric){event->plain_name,
                                     text_equals(event->unit, "msec") ? METRIC_NANOSECONDS : METRIC_COUNT});
    }
    return NULL;
}

/* Sums the events that one word stood for, and makes up for the time in which they had to share a counter. */
static void note_counter(struct session *session, const struct counting *counting, size_t first, struct metric *metric,
                         enum side side)
{
    const struct event_spec *events = session->plan->events.events.items;
    double sum = 0;
    bool has_counted = false, is_absent = true;
    vec_foreach (meter, &counting->meters) {
        const struct event_spec *event = &events[meter->event];
        if (event->first_alike != first || meter->is_absent)
            continue;
        is_absent = false;
        if (!meter->running_ns)
            continue;
        sum += (double)meter->value * (double)meter_wanted_ns(meter, event) / (double)meter->running_ns;
        has_counted = true;
    }
    if (!events[first].is_hybrid) /* It may have fallen back to user space, and says so by its name. */
        metric->name = events[first].name;
    if (!has_counted)
        metric->gap = is_absent ? "this machine cannot count it" : "in some run it got no turn on a counter";
    vec_push(&metric->values[side], sum);
}

static void note_run(struct session *session, const struct timed_run *run, enum side side)
{
    struct metric *metrics = session->comparison->metrics.items;
    const struct workload *workload = &run->workload;
    vec_push(&metrics[METRIC_WALL_TIME].values[side], (double)run->wall_ns);
    vec_push(&metrics[METRIC_CPU_TIME].values[side],
             (double)(workload->cpu_time.user_us + workload->cpu_time.kernel_us) * 1000);
    vec_push(&metrics[METRIC_PEAK_MEMORY].values[side], (double)workload->peak_bytes);
    if (workload->peak_bytes < session->least_true_peak)
        metrics[METRIC_PEAK_MEMORY].gap = "it is below what a process inherits from sear";
    struct metric *counter = metrics + FIRST_COUNTER;
    for (size_t i = 0; i < session->plan->events.events.count; i++)
        if (session->plan->events.events.items[i].first_alike == i)
            note_counter(session, &run->counting, i, counter++, side);
}

static struct error *explain_failure(struct timed_run *run, const char *role, const char *command)
{
    const struct workload *workload = &run->workload;
    struct error *error = workload->fatal_signal
                              ? error_new("%s, '%s', was killed: %s", role, command, strsignal(workload->fatal_signal))
                              : error_new("%s, '%s', failed with status %d", role, command, workload->status);
    struct output *output = &run->output;
    while (output->size && output->data[output->size - 1] == '\n')
        output->size--;
    if (!output->size)
        return error_hint(error, "It printed nothing.");
    text_disarm_lines(output->data, output->size);
    return error_hint(error, "The end of its output:\n%s", output_string(output));
}

static struct error *run_checked(struct session *session, struct timed_run *run, struct event_list *events,
                                 const char *role, const char *command)
{
    struct counting_options counters = {events, &(cgroup_list){0}, &session->target};
    TRY(timed_run(run, command, &counters, &session->signals));
    if (run->was_interrupted)
        return error_new("interrupted before the comparison was complete");
    return run->workload.status ? explain_failure(run, role, command) : NULL;
}

/* The kernel counts toward a peak what the process held before its exec, as a copy of sear. */
static struct error *find_least_true_peak(struct session *session)
{
    CLEANUP(timed_run_free) struct timed_run idle = {0};
    TRY(run_checked(session, &idle, &(struct event_list){0}, "the shell's empty command", ":"));
    uint64_t peak = idle.workload.peak_bytes;
    session->least_true_peak = peak > LARGEST_SHELL ? peak + PEAK_JITTER : 0;
    return NULL;
}

static struct error *run_side(struct session *session, enum side side, bool is_measured)
{
    if (session->plan->prepare) {
        CLEANUP(timed_run_free) struct timed_run preparation = {0};
        TRY(run_checked(session, &preparation, &(struct event_list){0}, "the command of --prepare",
                        session->plan->prepare));
    }
    CLEANUP(timed_run_free) struct timed_run run = {0};
    TRY(run_checked(session, &run, &session->plan->events, side == SIDE_A ? "command A" : "command B",
                    session->comparison->commands[side]));
    if (is_measured)
        note_run(session, &run, side);
    return NULL;
}

/* The statistics rest on this coin: no rhythm of the machine can then favour one command. */
static struct error *run_pair(struct session *session, bool is_measured)
{
    bool b_goes_first = hash_u64(hash_u64(session->seed++)) >> 63;
    TRY(run_side(session, b_goes_first ? SIDE_B : SIDE_A, is_measured));
    return run_side(session, b_goes_first ? SIDE_A : SIDE_B, is_measured);
}

/* Only the clock ends the runs, and never what they show so far: that would find changes in noise. */
static uint64_t planned_pairs(const struct session *session, uint64_t elapsed_ns)
{
    const struct compare_plan *plan = session->plan;
    if (plan->runs)
        return plan->runs;
    double budget_ns = 1e9 * (double)(plan->seconds ? plan->seconds : DEFAULT_SECONDS);
    double fitting = (double)comparison_pairs(session->comparison) * budget_ns / (double)(elapsed_ns + 1);
    uint64_t most = plan->seconds ? MOST_RUNS : MOST_DEFAULT_RUNS;
    uint64_t fewest = max_u64(FEWEST_TIMED_RUNS, comparison_least_pairs(session->comparison));
    return fitting > (double)most ? most : max_u64((uint64_t)fitting, fewest);
}

struct error *compare_run(struct compare_plan *plan, struct comparison *comparison)
{
    CLEANUP(session_free) struct session session = {plan, comparison, .seed = monotonic_ns()};
    const struct notifier *notifier = console_notifier(plan->quiet);
    TRY(target_resolve(&session.target, &(struct target_options){0}, true, notifier));
    TRY(signals_open(&session.signals));
    TRY(find_least_true_peak(&session));
    for (uint64_t i = 0; i < plan->warmups; i++)
        TRY(run_pair(&session, false));
    uint64_t start = monotonic_ns();
    for (uint64_t planned = 1; comparison_pairs(comparison) < planned;) {
        TRY(run_pair(&session, true));
        planned = max_u64(planned_pairs(&session, monotonic_ns() - start), comparison_pairs(comparison));
        notify_progress(notifier, "comparing", comparison_pairs(comparison), planned);
    }
    console_end_progress();
    return NULL;
}
