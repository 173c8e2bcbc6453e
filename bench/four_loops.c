/* Four functions that take turns, one of them at the mercy of the cache.
 * The argument is the work of mix_bits, in percent of its usual amount. With a second argument, each function does all
 * its work before the next begins. */
#include <stdint.h>
#include <stdlib.h>

enum {
    ROUNDS = 400,
    STEPS = 50000,
    TABLE_SIZE = 1 << 16
};

__attribute__((noinline)) static uint64_t mix_bits(uint64_t state, long steps)
{
    for (long i = 0; i < steps; i++)
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 1;
    return state;
}

__attribute__((noinline)) static uint64_t divide(uint64_t state)
{
    for (uint64_t i = 0; i < STEPS / 2; i++)
        state += state % (i + 3);
    return state;
}

__attribute__((noinline)) static uint64_t walk_table(uint64_t state, uint32_t *table)
{
    for (long i = 0; i < STEPS / 8; i++)
        state = state * 5 + ++table[state % TABLE_SIZE];
    return state;
}

__attribute__((noinline)) static uint64_t add_floats(uint64_t state)
{
    double sum = (double)(state & 255);
    for (long i = 0; i < STEPS; i++)
        sum = sum * 0.999 + 1;
    return state + (uint64_t)sum;
}

int main(int argc, char **argv)
{
    static uint32_t table[TABLE_SIZE];
    long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    uint64_t state = 1;
    long turn = argc > 2 ? ROUNDS : 1;
    for (long round = 0; round < ROUNDS; round += turn) {
        for (long i = 0; i < turn; i++)
            state = mix_bits(state, 2 * STEPS * percent / 100);
        for (long i = 0; i < turn; i++)
            state = divide(state);
        for (long i = 0; i < turn; i++)
            state = walk_table(state, table);
        for (long i = 0; i < turn; i++)
            state = add_floats(state);
    }
    return state == 0;
}
