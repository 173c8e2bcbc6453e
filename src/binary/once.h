/* pthread_once for an object's own lazy parts. */
#pragma once

#include <stdatomic.h>

#include "base/parallel.h"

struct once {
    pthread_mutex_t lock;
    atomic_bool done;
};

#define ONCE_INITIALIZER                                                                                               \
    {                                                                                                                  \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                                              \
    }

static inline void run_once(struct once *once, void (*build)(void *object), void *object)
{
    if (LIKELY(atomic_load_explicit(&once->done, memory_order_acquire)))
        return;
    SCOPED_LOCK(&once->lock);
    if (!once->done)
        build(object);
    once->done = true;
}
