/* A program to single-step: recursion, calls through pointers and into the C library, system calls and two threads. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) static void sort_numbers(unsigned seed)
{
    int numbers[24];
    for (int i = 0; i < 24; i++) {
        seed = seed * 1103515245 + 12345;
        numbers[i] = (int)(seed >> 20);
    }
    qsort(numbers, 24, sizeof *numbers, compare);
    sink = numbers[0];
}

static void *work(void *seed)
{
    sink = fibonacci(9);
    sink = getppid();
    sort_numbers((unsigned)(uintptr_t)seed);
    return NULL;
}

int main(void)
{
    __asm__ volatile("int3");
    pthread_t thread;
    work((void *)1);
    pthread_create(&thread, NULL, work, (void *)2);
    work((void *)3);
    pthread_join(thread, NULL);
    return (int)syscall(SYS_exit_group, 0);
}
