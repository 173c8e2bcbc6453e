/* Computes, sleeps and waits for a lock in the ratio 30:50:20, and prints how long each really took.
 * Usage: waits MICROSECONDS_PER_ROUND ROUNDS [IDLE_THREADS].
 * The lock is never released, so each wait for it times out. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long sink;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static struct timespec as_timespec(long time)
{
    return (struct timespec){time / 1000000000, time % 1000000000};
}

APART static void compute(long duration)
{
    for (long end = now() + duration; now() < end;)
        for (int i = 0; i < 200; i++)
            sink++;
}

APART static void doze(long duration)
{
#ifdef WITH_ALLOCA
    *(volatile char *)alloca(duration % 1000 + 100) = 0;
#endif
    struct timespec time = as_timespec(duration);
    nanosleep(&time, NULL);
    sink++;
}

APART static void contend(long duration)
{
    struct timespec time = as_timespec(now() + duration);
    pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &time);
    sink++;
}

APART static void *idle(void *argument)
{
    pause();
    return argument;
}

int main(int argc, char **argv)
{
    long round = atol(argv[1]) * 1000, spent[3] = {0}, start = now();
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_mutex_lock(&lock);
    pthread_t thread;
    for (int count = argc > 3 ? atoi(argv[3]) : 1; count > 0; count--)
        pthread_create(&thread, NULL, idle, NULL);
    for (long left = atol(argv[2]); left > 0; left--) {
        long first = now();
        compute(round * 3 / 10);
        long second = now();
        doze(round * 5 / 10);
        long third = now();
        contend(round * 2 / 10);
        spent[0] += second - first;
        spent[1] += third - second;
        spent[2] += now() - third;
    }
    printf("%ld %ld %ld %ld\n", spent[0], spent[1], spent[2], now() - start);
}
