#include "base/parallel.h"

#include <stdatomic.h>

#include "base/turn.h"

enum {
    RANGE_SIZE = 4096
};

struct crew {
    parallel_job *job;
    bool (*deliver)(void *context, unsigned worker, size_t index);
    void *context;
    size_t count;
    unsigned size;
    atomic_size_t next_job;
    atomic_bool stopped;
    struct turn turn;
};

struct member {
    struct crew *crew;
    unsigned worker;
};

static void deliver_in_turn(struct crew *crew, unsigned worker, size_t index)
{
    turn_await(&crew->turn, index);
    if (!crew->stopped && !crew->deliver(crew->context, worker, index))
        crew->stopped = true;
    turn_pass(&crew->turn);
}

static void take_jobs(struct crew *crew, unsigned worker)
{
    while (!crew->stopped) {
        size_t index = atomic_fetch_add(&crew->next_job, 1);
        if (index >= crew->count)
            break;
        crew->job(crew->context, worker, index);
        if (crew->deliver)
            deliver_in_turn(crew, worker, index);
    }
}

/* Each member starts two more, so that no thread has to start them all.
 * A thread that cannot be had only makes the work slower. */
static void *work(void *argument)
{
    const struct member *member = argument;
    struct member recruits[2];
    pthread_t threads[ARRAY_SIZE(recruits)];
    unsigned started = 0;
    for (; started < ARRAY_SIZE(recruits); started++) {
        recruits[started] = (struct member){member->crew, 2 * member->worker + 1 + started};
        if (recruits[started].worker >= member->crew->size ||
            pthread_create(&threads[started], NULL, work, &recruits[started]) != 0)
            break;
    }
    take_jobs(member->crew, member->worker);
    while (started)
        pthread_join(threads[--started], NULL);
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
        .size = (unsigned)min_u64(min_u64(workers, count), MAX_WORKERS),
        .turn = TURN_INITIALIZER,
    };
    work(&(struct member){&crew, 0});
}

void parallel_for(unsigned workers, size_t count, parallel_job *job, void *context)
{
    parallel_in_order(workers, count, job, NULL, context);
}

struct ranges {
    parallel_range_job *job;
    void *context;
    size_t count;
};

static void do_range(void *context, unsigned worker, size_t index)
{
    const struct ranges *ranges = context;
    ranges->job(ranges->context, worker, index * RANGE_SIZE, min_u64((index + 1) * RANGE_SIZE, ranges->count));
}

void parallel_ranges(unsigned workers, size_t count, parallel_range_job *job, void *context)
{
    parallel_for(workers, (count + RANGE_SIZE - 1) / RANGE_SIZE, do_range, &(struct ranges){job, context, count});
}

void mutex_init_for_brief_use(pthread_mutex_t *mutex)
{
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
    *mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
#else
    pthread_mutex_init(mutex, NULL);
#endif
}
