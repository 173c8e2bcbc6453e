#include "base/turn.h"

#include "base/clock.h"
#include "base/parallel.h"

/* A sleeper takes about this long to come back, and is often woken on the core of its waker. */
enum {
    LONGEST_SPIN_NS = 50 * 1000
};

void turn_await(struct turn *turn, size_t number)
{
    for (uint64_t start = monotonic_ns(); turn->number + 1 == number && monotonic_ns() - start < LONGEST_SPIN_NS;)
        continue;
    if (turn->number == number)
        return;
    SCOPED_LOCK(&turn->lock);
    while (turn->number != number)
        pthread_cond_wait(&turn->passed, &turn->lock);
}

void turn_pass(struct turn *turn)
{
    SCOPED_LOCK(&turn->lock);
    turn->number++;
    pthread_cond_broadcast(&turn->passed);
}
