#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"

struct crew {
    parallel_job *job;
    bool (*deliver)(void *context, unsigned worker, size_t index);
    void *context;
    size_t count;
    atomic_size_t next_job;
    atomic_bool stopped;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn;
};

struct member {
    struct crew *crew;
    unsigned worker;
    pthread_t thread;
};

unsigned parallel_workers(void)
{
    const char *setting = getenv("SEAR_THREADS");
    uint64_t count;
    if (!setting || !text_to_u64(setting, &count) || !count) {
        cpu_set_t cpus;
        /* The call fails only where there are more CPUs than the set can hold. */
        count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus) : MAX_WORKERS;
    }
    return (unsigned)min_u64(count, MAX_WORKERS);
}

static void deliver_in_turn(struct crew *crew, unsigned worker, size_t index)
{
    SCOPED_LOCK(&crew->lock);
    while (crew->turn != index)
        pthread_cond_wait(&crew->turn_passed, &crew->lock);
    if (!crew->stopped && !crew->deliver(crew->context, worker, index))
        crew->stopped = true;
    crew->turn++;
    pthread_cond_broadcast(&crew->turn_passed);
}

static void *work(void *argument)
{
    const struct member *member = argument;
    struct crew *crew = member->crew;
    while (!crew->stopped) {
        size_t index = atomic_fetch_add(&crew->next_job, 1);
        if (index >= crew->count)
            break;
        crew->job(crew->context, member->worker, index);
        if (crew->deliver)
            deliver_in_turn(crew, member->worker, index);
    }
    return NULL;
}

void parallel_in_order(unsigned workers, size_t count, parallel_job *job,
                       bool (*deliver)(void *context, unsigned worker, size_t index), void *context)
{
    struct crew crew = {
        .job = job,
        .deliver = deliver,
        .context = context,
        .count = count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    struct member members[MAX_WORKERS];
    members[0] = (struct member){.crew = &crew};
    unsigned started = 1;
    /* A thread that cannot be had only makes the work slower. */
    for (; started < min_u64(min_u64(workers, count), MAX_WORKERS); started++) {
        members[started] = (struct member){.crew = &crew, .worker = started};
        if (pthread_create(&members[started].thread, NULL, work, &members[started]) != 0)
            break;
    }
    work(&members[0]);
    while (--started)
        pthread_join(members[started].thread, NULL);
}

void parallel_for(unsigned workers, size_t count, parallel_job *job, void *context)
{
    parallel_in_order(workers, count, job, NULL, context);
}

void mutex_init_for_brief_use(pthread_mutex_t *mutex)
{
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
    *mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
#else
    pthread_mutex_init(mutex, NULL);
#endif
}
