/* Works in first_phase until SIGUSR1, then in second_phase. Both are called from work. It ends with its parent.
 * With an argument, it maps and unmaps code that many times between the two. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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

__attribute__((noinline)) void work(long mappings)
{
    first_phase();
    while (mappings--)
        munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    second_phase();
    sink = 0;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGUSR1, turn);
    puts("ready");
    fflush(stdout);
    work(argc > 1 ? atol(argv[1]) : 0);
    return 0;
}
