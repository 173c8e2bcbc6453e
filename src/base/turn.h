/* Lets threads go on one at a time, in the order of their numbers, from zero. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

struct turn {
    atomic_size_t number;
    pthread_mutex_t lock;
    pthread_cond_t passed;
};

#define TURN_INITIALIZER                                                                                               \
    {                                                                                                                  \
        0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER                                                         \
    }

/* Afterwards the caller sees all that was done in earlier turns. */
void turn_await(struct turn *turn, size_t number);

/* Only for the one who has it. */
void turn_pass(struct turn *turn);
