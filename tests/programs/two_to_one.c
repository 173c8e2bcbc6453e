/* Spends twice as long in heavy as in light. The argument is the number of rounds. */
#include <stdlib.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void heavy(void)
{
    for (int i = 0; i < 2000000; i++)
        sink = sink * 3 + 1;
}

__attribute__((noinline)) static void light(void)
{
    for (int i = 0; i < 1000000; i++)
        sink = sink * 5 + 1;
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
        heavy();
        light();
    }
    return 0;
}
