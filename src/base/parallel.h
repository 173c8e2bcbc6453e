/* Spreads numbered jobs over the processor's cores. The calling thread is worker 0. */
#pragma once

#include <pthread.h>

#include "base/macros.h"

#define MAX_WORKERS 256

/* The CPUs that this process may run on, or SEAR_THREADS; from 1 to MAX_WORKERS. */
unsigned parallel_workers(void);

/* No two jobs run under one worker number at a time, so state indexed by it needs no lock. */
typedef void parallel_job(void *context, unsigned worker, size_t index);

/* Starts the jobs in order, on at most that many workers, and returns when all are done. */
void parallel_for(unsigned workers, size_t count, parallel_job *job, void *context);

/* The same, and after each job its worker calls `deliver`: one at a time, in the order of the jobs.
 * Once that returns false, nothing more is started or delivered. */
void parallel_in_order(unsigned workers, size_t count, parallel_job *job,
                       bool (*deliver)(void *context, unsigned worker, size_t index), void *context);

/* Into how many parts to cut that many items, so that each worker has one if it is worth a thread. At least 1. */
static inline size_t parallel_parts(unsigned workers, size_t count, size_t fewest_in_part)
{
    return max_u64(min_u64(workers, count / fewest_in_part), 1);
}

/* Where a part begins, which is where the one before it ends. */
static inline size_t parallel_part_start(size_t count, size_t parts, size_t part)
{
    return count * part / parts;
}

typedef void parallel_range_job(void *context, unsigned worker, size_t first, size_t end);

/* As parallel_for, for items that take too little time to be a job each. */
void parallel_ranges(unsigned workers, size_t count, parallel_range_job *job, void *context);

/* A mutex that is held for less time than going to sleep takes, so a waiter spins first. */
void mutex_init_for_brief_use(pthread_mutex_t *mutex);

static inline pthread_mutex_t *lock_for_scope(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_at_exit_of_scope(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the scope. */
#define SCOPED_LOCK(mutex) CLEANUP(unlock_at_exit_of_scope) UNUSED pthread_mutex_t *held_ = lock_for_scope(mutex)
