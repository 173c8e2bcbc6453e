/* Usage: known_calls SHAPE [N [FILE]]. Once FILE exists, makes calls of known number, arguments and duration. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* That of examples/fibonacci. */
long fibonacci(int n) __asm__("_Z9fibonaccii");

static jmp_buf escape;
static int number;

void nap(int milliseconds)
{
    usleep(milliseconds * 1000);
}

void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
}

/* Returns at once, or is left after 30 ms. */
void leap(int jumps)
{
    if (jumps) {
        usleep(30000);
        longjmp(escape, 1);
    }
}

void migrate(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void *compute(void *unused)
{
    fibonacci(number);
    return unused;
}

static void *peaks(void *unused)
{
    for (int call = 1; call <= number; call++)
        nap(call % 10 ? 1 : 20);
    return unused;
}

static void *doze(void *unused)
{
    nap(300);
    return unused;
}

static void in_threads(void *(*work)(void *), int count)
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            abort();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Four computations: here, in a thread, in a child and in that child's thread. */
static void family(void)
{
    pid_t child = fork();
    if (child < 0)
        abort();
    compute(NULL);
    in_threads(compute, 1);
    if (!child)
        _exit(0);
    int status;
    if (wait(&status) != child || status)
        abort();
}

int main(int argc, char **argv)
{
    const char *shape = argv[1];
    number = argc > 2 ? atoi(argv[2]) : 0;
    if (argc > 3)
        while (access(argv[3], F_OK))
            usleep(10000);
    if (!strcmp(shape, "family"))
        family();
    if (!strcmp(shape, "compute"))
        compute(NULL);
    if (!strcmp(shape, "peaks"))
        in_threads(peaks, 2);
    if (!strcmp(shape, "alone"))
        peaks(NULL);
    if (!strcmp(shape, "crowd"))
        in_threads(doze, number);
    if (!strcmp(shape, "descend"))
        descend(number);
    for (int call = 0; !strcmp(shape, "migrate") && call < number; call++)
        migrate(call % 2);
    for (volatile int call = 0; !strcmp(shape, "leap") && call < number; call++)
        if (!setjmp(escape))
            leap(call % 2 == 0);
    for (int call = 0; !strcmp(shape, "write") && call < number; call++)
        write(1000 + call, "", 7);
    while (!strcmp(shape, "stranger")) {
        fibonacci(3);
        write(999, "", 0);
        usleep(10000);
    }
    return 0;
}
