/* A BPF program called NAME that shares its time with a function of its own, NAME_inner. */
#define JOINED(first, second) first##second
#define INNER(name) JOINED(name, _inner)

static unsigned (*const random_number)(void) = (void *)7;

static __attribute__((noinline)) long INNER(NAME)(long value)
{
#pragma nounroll
    for (int round = 0; round < 2000; round++)
        value = value * FACTOR + (value >> 7);
    return value;
}

__attribute__((section("socket"))) int NAME(void *packet)
{
    long value = random_number();
#pragma nounroll
    for (int round = 0; round < 2000; round++)
        value = value * 5 + (value >> 3);
    return INNER(NAME)(value) & 1;
}
