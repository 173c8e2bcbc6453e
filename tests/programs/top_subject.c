/* Works in first_phase until SIGUSR1, then in second_phase. Both are called from work. It ends with its parent. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

static volatile sig_atomic_t has_turned;
static volatile unsigned long sink;

static void turn(int number)
{
    has_turned = number;
}

__attribute__((noinline)) void first_phase(void)
{
    while (!has_turned)
        sink += 3;
}

__attribute__((noinline)) void second_phase(void)
{
    while (has_turned)
        sink ^= 5;
}

__attribute__((noinline)) void work(void)
{
    first_phase();
    second_phase();
    sink = 0;
}

int main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGUSR1, turn);
    puts("ready");
    fflush(stdout);
    work();
    return 0;
}
