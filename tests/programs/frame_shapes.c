/* Calls functions with every shape of frame, for a test that steps through them. With BARE it needs no C library,
 * and BRIEF is for a slow stepper, under which the vDSO's clock would retry for ever. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

FRAME int leaf(int number)
{
    USE(number);
    return number + 1;
}

FRAME int recurse(int depth)
{
    return depth < 2 ? leaf(depth) : recurse(depth - 1) * recurse(depth - 2);
}

FRAME int tail_call(int number)
{
    return recurse(number + 1);
}

FRAME int many_registers(int a, int b, int c)
{
    int d = leaf(a), e = leaf(b), f = leaf(c), g = leaf(d);
    return leaf(g) * a + b * e + c * f + d * g;
}

FRAME int variable_size(int size)
{
    char variable[size];
    variable[0] = 0;
    USE(variable);
    return many_registers(size, 2, 3) + variable[0];
}

FRAME int realigned(int size)
{
    char aligned[64] __attribute__((aligned(64)));
    char variable[size];
    USE(aligned);
    USE(variable);
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the values do not matter */
    return variable_size(size) + aligned[0];
}

FRAME int call_through(int (*function)(int), int size)
{
    char variable[size];
    USE(variable);
    return function(size) + variable[0];
}

FRAME void shapes(void)
{
    volatile int three = 3;
    USE(tail_call(three));
    USE(call_through(realigned, three));
}

#ifdef BARE
FRAME __attribute__((noreturn)) void leave(void)
{
    __asm__ volatile("mov x0, 0; mov x8, %0; svc 0" : : "i"(SYS_exit));
    __builtin_unreachable();
}

FRAME void run(void)
{
    shapes();
    leave();
}

__asm__(".globl _start\n_start: .cfi_startproc\n.cfi_undefined x30\nmov x29, 0\nbl run\nbrk 0\n.cfi_endproc");
#else
/* A macro, so that the stop is in the frame of its user. */
#define SIGNAL_SELF(pid, number)                                                                                       \
    do {                                                                                                               \
        long call = SYS_kill;                                                                                          \
        __asm__ volatile("syscall" : "+a"(call) : "D"((long)(pid)), "S"((long)(number)) : "rcx", "r11", "memory");     \
    } while (0)

static int compare(const void *a, const void *b)
{
    return leaf(*(const int *)a) - *(const int *)b;
}

static void on_signal(int number)
{
    USE(variable_size(number));
}

FRAME void library_calls(void)
{
    int numbers[] = {3, 1, 2};
    char text[32];
    struct timespec now;
    qsort(numbers, 3, sizeof *numbers, compare);
#ifndef BRIEF
    snprintf(text, sizeof text, "%g", numbers[0] / 3.0);
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    raise(SIGUSR1);
    USE(text);
}

FRAME __attribute__((noreturn)) void leave(pid_t pid)
{
    SIGNAL_SELF(pid, SIGSTOP);
    _exit(0);
}

int main(void)
{
    pid_t pid = getpid();
    signal(SIGUSR1, on_signal);
    SIGNAL_SELF(pid, SIGSTOP);
    shapes();
    library_calls();
    leave(pid);
}
#endif
