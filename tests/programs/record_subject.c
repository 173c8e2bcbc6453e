/* Usage: record_subject MODE AMOUNT [THREADS]. Each mode does a known amount of work under known callers. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static long amount, thread_count = 300;

/* For `amount` milliseconds of this thread's CPU time. */
KEPT static void spin(void)
{
    struct timespec used;
    do {
        for (volatile int i = 0; i < 200000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < amount);
}

KEPT static void under_20_kib(void)
{
    volatile char frame[20 * 1024];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 1;
    spin();
    frame[0] = 0;
}

KEPT static void *in_thread(void *unused)
{
    spin();
    return unused;
}

KEPT static void in_child(void)
{
    spin();
    _exit(0);
}

static void family(void)
{
    if (fork() == 0)
        in_child();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}

/* One page fault for each of `amount` pages. */
KEPT static void touch_pages(void)
{
    long page = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < amount; i++) {
        *memory = 1;
        madvise((void *)memory, page, MADV_DONTNEED);
    }
}

static void *touch_pages_on_input(void *barrier)
{
    pthread_barrier_wait(barrier);
    touch_pages();
    return NULL;
}

/* Threads are born for a while. All touch their pages once standard input ends. */
static void breed(void)
{
    pthread_t threads[thread_count];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, thread_count + 1);
    for (int i = 0; i < thread_count; i++) {
        pthread_create(&threads[i], NULL, touch_pages_on_input, &barrier);
        usleep(200);
    }
    getchar();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

/* The parent, a recorder, cannot drain its buffers meanwhile. */
static void overflow(void)
{
    kill(getppid(), SIGSTOP);
    touch_pages();
    kill(getppid(), SIGCONT);
}

/* Touches its pages for each byte of input, and answers each, and the start, with a line. */
static void steps(void)
{
    for (char byte; write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1;)
        touch_pages();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"spin", spin},         {"deep", under_20_kib}, {"family", family}, {"breed", breed},
                 {"touch", touch_pages}, {"overflow", overflow}, {"steps", steps}};
    if (argc < 3)
        return 2;
    amount = atol(argv[2]);
    if (argc > 3)
        thread_count = atol(argv[3]);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
