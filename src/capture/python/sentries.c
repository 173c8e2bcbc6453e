#include "capture/python/sentries.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/parallel.h"
#include "capture/urgency.h"

/* It is ignored unless it is waited for, and does not queue up. */
#define SAMPLE_SIGNAL SIGURG

/* On a crowded CPU, one attends while the others earn their right to preempt. */
#define SENTRY_COUNT 4

struct sentry {
    struct sentries *all;
    pthread_t thread;
    bool is_started;
    pid_t tid;
    bool is_ready; /* atomic */
};

struct sentries {
    struct sentry_duty duty;
    struct sentry each[SENTRY_COUNT];
    bool is_ending;       /* atomic */
    pthread_mutex_t lock; /* guards what follows */
    bool is_wanted, is_relieved;
};

static void take_counter(const struct sentry *sentry, int fd)
{
    fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, sentry->tid});
}

static void take_all_counters(const struct sentry *sentry)
{
    vec_foreach (fd, sentry->all->duty.counters)
        take_counter(sentry, *fd);
}

static bool hand_over(struct sentry *sentry, int busy_counter)
{
    struct sentries *all = sentry->all;
    for (size_t i = 1; i < SENTRY_COUNT; i++) {
        const struct sentry *relief = &all->each[((size_t)(sentry - all->each) + i) % SENTRY_COUNT];
        if (!__atomic_load_n(&relief->is_ready, __ATOMIC_ACQUIRE))
            continue;
        __atomic_store_n(&sentry->is_ready, false, __ATOMIC_RELEASE);
        if (all->duty.counters->count <= FEW_COUNTERS)
            take_all_counters(relief);
        else
            take_counter(relief, busy_counter);
        return true;
    }
    return false;
}

static void serve(struct sentry *sentry, bool is_on_its_cpu)
{
    const struct sentry_duty *duty = &sentry->all->duty;
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SAMPLE_SIGNAL);
    while (!__atomic_load_n(&sentry->all->is_ending, __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&sentry->is_ready, true, __ATOMIC_RELEASE);
        siginfo_t cause;
        if (sigwaitinfo(&awaited, &cause) < 0 || cause.si_code != POLL_IN)
            continue;
        if (duty->attend(duty->context, is_on_its_cpu) && hand_over(sentry, cause.si_fd))
            urgency_earn();
    }
}

static void *run_sentry(void *argument)
{
    struct sentry *sentry = argument;
    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin_utmost();
    sentry->tid = gettid();
    if (sentry == sentry->all->each)
        take_all_counters(sentry);
    serve(sentry, move_to_cpu(sentry->all->duty.cpu));
    return NULL;
}

struct sentries *sentries_start(const struct sentry_duty *duty)
{
    struct sentries *all = xcalloc(1, sizeof *all);
    all->duty = *duty;
    mutex_init_for_brief_use(&all->lock);
    vec_foreach (fd, duty->counters)
        fcntl(*fd, F_SETSIG, SAMPLE_SIGNAL);
    sigset_t every_signal, earlier;
    sigfillset(&every_signal);
    pthread_sigmask(SIG_SETMASK, &every_signal, &earlier);
    for (struct sentry *sentry = all->each; sentry < all->each + SENTRY_COUNT; sentry++) {
        sentry->all = all;
        sentry->is_started = pthread_create(&sentry->thread, NULL, run_sentry, sentry) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return all;
}

static void set_flag(struct sentries *sentries, bool *flag, bool value)
{
    SCOPED_LOCK(&sentries->lock);
    *flag = value;
    vec_foreach (fd, sentries->duty.counters)
        fcntl(*fd, F_SETFL, sentries->is_wanted && !sentries->is_relieved ? O_ASYNC : 0);
}

void sentries_call(struct sentries *sentries, bool at_each_sample)
{
    set_flag(sentries, &sentries->is_wanted, at_each_sample);
}

void sentries_relieve(struct sentries *sentries, bool is_relieved)
{
    set_flag(sentries, &sentries->is_relieved, is_relieved);
}

void sentries_stop(struct sentries *sentries)
{
    if (!sentries)
        return;
    sentries_call(sentries, false);
    __atomic_store_n(&sentries->is_ending, true, __ATOMIC_RELEASE);
    for (struct sentry *sentry = sentries->each; sentry < sentries->each + SENTRY_COUNT; sentry++)
        if (sentry->is_started)
            pthread_kill(sentry->thread, SAMPLE_SIGNAL);
    for (struct sentry *sentry = sentries->each; sentry < sentries->each + SENTRY_COUNT; sentry++)
        if (sentry->is_started)
            pthread_join(sentry->thread, NULL);
    free(sentries);
}
