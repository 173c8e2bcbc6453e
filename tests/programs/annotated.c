/* A loop with an inlined function, a call, a library call and a locked instruction, for annotation. */
#include <stdlib.h>

volatile unsigned long sink;

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
    return value * 2654435761U ^ value >> 7;
}

__attribute__((noinline)) void rarely(void)
{
    sink++;
}

__attribute__((noinline)) void hot_loop(long rounds)
{
    for (long i = 0; i < rounds; i++) {
        sink += scramble(i);
        if (!(i & 63)) {
            rarely();
            srand48(i);
            __sync_fetch_and_add(&sink, 1);
        }
    }
}

int main(int argc, char **argv)
{
    hot_loop(argc > 1 ? atol(argv[1]) : 1);
    return 0;
}
