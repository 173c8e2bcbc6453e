/* Usage: stat_subject MODE AMOUNT. Each mode causes a known number of events.
 * A mode that waits says "ready", then does its work for each line of its input and says "done". */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 3

/* Not in .bss, which the kernel writes to as it loads the program. */
volatile long watched = 1;
static long amount;
static pthread_barrier_t turn;

static void touch_pages(long count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)(count + 1) * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        memory[(size_t)i * page] = 1;
    munmap((void *)memory, size);
}

__attribute__((noipa)) void visited(void)
{
    watched = 2;
}

/* Two instructions a round, on arm64. */
static void loop(long rounds)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
    while (rounds--)
        __asm__ volatile("");
#endif
}

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

/* The n-th worker touches n times the amount, and ends. */
static void *work(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "worker%ld", (long)number);
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    touch_pages((long)number * amount);
    return NULL;
}

static void wait_with_workers(void)
{
    pthread_t workers[WORKERS];
    pthread_barrier_init(&turn, NULL, WORKERS + 1);
    for (long i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, (void *)(i + 1));
    pthread_barrier_wait(&turn);
    say("ready");
    getchar();
    pthread_barrier_wait(&turn);
    for (long i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    say("done");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *mode = argv[1];
    amount = atol(argv[2]);
    if (strcmp(mode, "touch") == 0) {
        touch_pages(amount);
    } else if (strcmp(mode, "child") == 0) {
        if (fork() == 0)
            touch_pages(amount);
        wait(NULL);
    } else if (strcmp(mode, "visit") == 0) {
        for (long i = 0; i < amount; i++)
            visited();
    } else if (strcmp(mode, "getppid") == 0) {
        for (long i = 0; i < amount; i++)
            getppid();
    } else if (strcmp(mode, "loop") == 0) {
        loop(amount);
    } else if (strcmp(mode, "wait") == 0) {
        for (say("ready"); getchar() != EOF; say("done"))
            touch_pages(amount);
    } else if (strcmp(mode, "workers") == 0) {
        wait_with_workers();
    } else {
        return 2;
    }
    return 0;
}
