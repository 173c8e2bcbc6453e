/* Spends three quarters of its time under `heavy` and one under `light`, all of it in the inlined `step`. */
#include <stdio.h>
#include <time.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void step(void)
{
    for (unsigned long i = 0; i < 200000; i++)
        sink += i;
}

static __attribute__((noipa)) void spin(clock_t duration)
{
    for (clock_t end = clock() + duration; clock() < end;)
        step();
}

__attribute__((noipa)) int heavy(void)
{
    spin(3 * CLOCKS_PER_SEC / 25);
    return 1;
}

__attribute__((noipa)) int light(void)
{
    spin(CLOCKS_PER_SEC / 25);
    return 2;
}

int main(int argc, char **argv)
{
    (void)argv;
    printf("the program's own output %d\n", heavy() + light());
    return argc - 1;
}
