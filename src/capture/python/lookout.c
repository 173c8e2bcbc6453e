#include "capture/python/lookout.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "capture/urgency.h"
#include "unwind/unwind.h"

enum {
    /* How long before a sample to wake. It settles where about one wake-up in 100 is too late. */
    LEAST_LEAD_NS = 30000,
    MOST_LEAD_NS = 150000,
    LEAD_GROWTH_NS = 6000,
    LEAD_DECAY_NS = 60,

    LONGEST_PERIOD_NS = 10000000, /* at lower rates the sentries cost next to nothing */

    /* Each copy takes cache lines from the program, so they begin only this long before the sample is due. */
    COPYING_LEAD_NS = 6000,
    JITTER_NS = 100000, /* a sample that is later than this is of a thread that has paused */
    DRIFT_NS = 10000,   /* a sample that is later than this was delayed, and the next will not be */

    /* How far from its sample a copy may reach. A busy thread's native stack can look the same by chance. */
    EARLIEST_NS = 10000,
    LATEST_NS = 20000,
    EXPOSURE_COUNT = 3,

    STACK_MARGIN = 1024,
    STACK_REACH = 8192,
    STACK_DECAY = 32, /* at each sample */

    /* In samples. Each pays off one of the debt, so at length no more than one in FAILURE_DEBT fails. */
    FAILURE_DEBT = 33,
    MOST_DEBT = 6 * FAILURE_DEBT,
    STEADY_RUN = 8,
    MOST_ABSENCES = 4,
};

struct forecast {
    int32_t pid, tid;
    uint64_t due, period;
    uint64_t stack_start, stack_end;
};

struct python_lookout {
    struct python_lookout_duty duty;
    pthread_t thread;
    cpu_set_t other_cpus;
    int load_fd;
    uint64_t lead_ns;
    struct forecast met; /* what the exposures were made for */
    struct python_exposure exposures[EXPOSURE_COUNT];

    sem_t call;
    pthread_mutex_t lock; /* guards what follows */
    struct forecast forecast;
    uint64_t debt, steady_samples;
    bool is_called, is_ending;
};

static uint64_t distance(uint64_t one, uint64_t other)
{
    return max_u64(one, other) - min_u64(one, other);
}

/* The thread's clock stands still while a sentry has its CPU. After a failure one sample is left to the sentries, which
 * takes the samples out of step with any periodic interrupt that disturbed the lookout. */
static uint64_t next_due(const struct forecast *last, const struct sample_fields *sample, enum python_meeting meeting)
{
    if (meeting == MEETING_NONE)
        return min_u64(monotonic_ns(), sample->time + JITTER_NS / 2) + sample->period;
    return min_u64(sample->time, last->due + DRIFT_NS) + (meeting == MEETING_FAILED ? 2 : 1) * sample->period;
}

/* The part of the stack that is copied takes in this sample's at once, and lets go of earlier ones' slowly. */
static void follow_stack(struct forecast *forecast, const struct sample_fields *sample)
{
    uint64_t pointer = unwind_stack_pointer(ARCH_HOST, sample), top = pointer + sample->user_stack_size;
    uint64_t start = min_u64(pointer - STACK_MARGIN, forecast->stack_start + STACK_DECAY);
    uint64_t end = max_u64(pointer + TELLING_STACK_SIZE + STACK_MARGIN, forecast->stack_end - STACK_DECAY);
    forecast->stack_start = max_u64(start, pointer - STACK_REACH);
    forecast->stack_end = min_u64(min_u64(end, pointer + STACK_REACH), top);
}

static bool is_worth_calling(const struct python_lookout *lookout)
{
    return !lookout->is_ending && lookout->debt < MOST_DEBT && lookout->forecast.period <= LONGEST_PERIOD_NS;
}

void python_lookout_note(struct python_lookout *lookout, const struct sample_fields *sample,
                         enum python_meeting meeting)
{
    SCOPED_LOCK(&lookout->lock);
    struct forecast *forecast = &lookout->forecast;
    bool is_steady = sample->tid == forecast->tid && distance(sample->time, forecast->due) < JITTER_NS;
    lookout->steady_samples = is_steady ? lookout->steady_samples + 1 : 0;
    lookout->debt = meeting == MEETING_FAILED ? lookout->debt + FAILURE_DEBT : max_u64(lookout->debt, 1) - 1;
    forecast->pid = sample->pid;
    forecast->tid = sample->tid;
    forecast->due = next_due(forecast, sample, meeting);
    forecast->period = sample->period;
    follow_stack(forecast, sample);
    if (!lookout->is_called && lookout->steady_samples >= STEADY_RUN && is_worth_calling(lookout)) {
        lookout->is_called = true;
        sem_post(&lookout->call);
    }
}

static bool is_of_sample(const struct python_exposure *exposure, const struct sample_fields *sample)
{
    return exposure->start_ns + EARLIEST_NS >= sample->time && exposure->end_ns <= sample->time + LATEST_NS &&
           python_exposure_shows(exposure, unwind_stack_pointer(ARCH_HOST, sample), sample->user_stack,
                                 min_u64(sample->user_stack_size, TELLING_STACK_SIZE));
}

struct python_exposure *python_lookout_exposure(struct python_lookout *lookout, const struct sample_fields *sample)
{
    for (size_t i = 0; i < EXPOSURE_COUNT && sample->tid == lookout->met.tid; i++)
        if (is_of_sample(&lookout->exposures[i], sample))
            return &lookout->exposures[i];
    return NULL;
}

/* The number before the slash counts the threads that want a CPU, with this one and the sampled one. */
static bool has_cpu_to_itself(const struct python_lookout *lookout)
{
    char text[64] = {0};
    const char *slash = pread(lookout->load_fd, text, sizeof text - 1, 0) > 0 ? strchr(text, '/') : NULL;
    const char *count = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return count && strtol(count, NULL, 10) <= CPU_COUNT(&lookout->other_cpus) + 1;
}

static void sleep_until(uint64_t time)
{
    const struct timespec end = timespec_of_ns(time);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

/* The native stack is copied before and after the frames, to show that the thread stood still between. */
static bool aim(struct python_lookout *lookout)
{
    const struct forecast *met = &lookout->met;
    struct python_exposure *first = lookout->exposures;
    first->spans.count = 0;
    python_exposure_add(first, met->stack_start, met->stack_end);
    if (!python_processes_aim(lookout->duty.processes, met->pid, met->tid, first))
        return false;
    python_exposure_add(first, met->stack_start, met->stack_end);
    for (size_t i = 1; i < EXPOSURE_COUNT; i++)
        python_exposure_imitate(&lookout->exposures[i], first);
    python_processes_expose(lookout->duty.processes, met->pid, first);
    return first->end_ns != 0;
}

static bool expose_until_sampled(struct python_lookout *lookout, uint64_t head)
{
    const struct forecast *met = &lookout->met;
    for (size_t count = 0; ring_written(lookout->duty.ring) == head;) {
        uint64_t now = monotonic_ns();
        if (now > met->due + JITTER_NS)
            return false;
        if (now + COPYING_LEAD_NS >= met->due)
            python_processes_expose(lookout->duty.processes, met->pid, &lookout->exposures[count++ % EXPOSURE_COUNT]);
    }
    return true;
}

static bool stand_in(struct python_lookout *lookout, uint64_t head)
{
    const struct python_lookout_duty *duty = &lookout->duty;
    sentries_relieve(duty->sentries, true);
    bool has_come = expose_until_sampled(lookout, head);
    sentries_relieve(duty->sentries, false);
    duty->attend(duty->context);
    return has_come;
}

/* Another sample may have come meanwhile. One that a sentry took on the way to this one is no matter. */
static bool is_still_expected(struct python_lookout *lookout)
{
    SCOPED_LOCK(&lookout->lock);
    return lookout->forecast.tid == lookout->met.tid && distance(lookout->forecast.due, lookout->met.due) < JITTER_NS;
}

static bool meet_sample(struct python_lookout *lookout)
{
    sleep_until(lookout->met.due - lookout->lead_ns);
    uint64_t head = ring_written(lookout->duty.ring);
    if (!has_cpu_to_itself(lookout) || !aim(lookout))
        return false;
    bool is_in_time = monotonic_ns() + COPYING_LEAD_NS < lookout->met.due;
    lookout->lead_ns = is_in_time ? max_u64(lookout->lead_ns - LEAD_DECAY_NS, LEAST_LEAD_NS)
                                  : min_u64(lookout->lead_ns + LEAD_GROWTH_NS, MOST_LEAD_NS);
    return is_in_time && is_still_expected(lookout) && stand_in(lookout, head);
}

/* False if it is time to rest. A sample that is overdue is left to the sentries. */
static bool take_forecast(struct python_lookout *lookout, unsigned absences)
{
    SCOPED_LOCK(&lookout->lock);
    lookout->met = lookout->forecast;
    if (lookout->met.due < monotonic_ns() + lookout->lead_ns)
        lookout->met.due += lookout->met.period;
    lookout->is_called = absences < MOST_ABSENCES && is_worth_calling(lookout);
    if (!lookout->is_called)
        lookout->steady_samples = 0;
    return lookout->is_called;
}

static bool is_ending(struct python_lookout *lookout)
{
    SCOPED_LOCK(&lookout->lock);
    return lookout->is_ending;
}

static void *run_lookout(void *argument)
{
    struct python_lookout *lookout = argument;
    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin_utmost();
    prctl(PR_SET_TIMERSLACK, 1UL);
    if (sched_setaffinity(0, sizeof lookout->other_cpus, &lookout->other_cpus) != 0)
        return NULL;
    while (!is_ending(lookout)) {
        sem_wait(&lookout->call);
        for (unsigned absences = 0; take_forecast(lookout, absences);)
            absences = meet_sample(lookout) ? 0 : absences + 1;
    }
    return NULL;
}

static void free_lookout(struct python_lookout *lookout)
{
    for (size_t i = 0; i < EXPOSURE_COUNT; i++)
        python_exposure_free(&lookout->exposures[i]);
    sem_destroy(&lookout->call);
    close_at_exit_of_scope(&lookout->load_fd);
    free(lookout);
}

struct python_lookout *python_lookout_start(const struct python_lookout_duty *duty)
{
    struct python_lookout *lookout = xmalloc(sizeof *lookout);
    *lookout = (struct python_lookout){*duty, .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                                       .lead_ns = MOST_LEAD_NS / 2};
    sem_init(&lookout->call, 0, 0);
    mutex_init_for_brief_use(&lookout->lock);
    sched_getaffinity(getpid(), sizeof lookout->other_cpus, &lookout->other_cpus);
    CPU_CLR(duty->ring->cpu, &lookout->other_cpus);
    if (CPU_COUNT(&lookout->other_cpus) && pthread_create(&lookout->thread, NULL, run_lookout, lookout) == 0)
        return lookout;
    free_lookout(lookout);
    return NULL;
}

static void announce_end(struct python_lookout *lookout)
{
    SCOPED_LOCK(&lookout->lock);
    lookout->is_ending = true;
    sem_post(&lookout->call);
}

void python_lookout_stop(struct python_lookout *lookout)
{
    if (!lookout)
        return;
    announce_end(lookout);
    pthread_join(lookout->thread, NULL);
    free_lookout(lookout);
}
