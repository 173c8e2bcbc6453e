/* Writes numbered texts, which several threads make at once, in the order of their numbers. A thread whose text is
 * early leaves it here and goes on, and whoever has the turn writes what waits behind its own. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/output.h"
#include "base/vec.h"

struct text_queue {
    struct output *out;
    atomic_bool has_stopped; /* nothing more will be written */

    /* Private. */
    atomic_size_t turn;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    VEC(struct waiting_text) waiting;
    size_t most_waiting, waiting_bytes;
    VEC(struct output) spare;
};

/* The first text has the number 0. */
void text_queue_init(struct text_queue *queue, struct output *out, unsigned threads);
void text_queue_free(struct text_queue *queue);

/* Writes and empties the beginning of a text if it has the turn, so that its buffer stays in the cache. */
void text_queue_offer(struct text_queue *queue, size_t number, struct output *text);

/* Takes the rest of a text, and leaves an empty buffer. It waits if too much is waiting already.
 * The queue stops after a text that is the last, and when the output fails. */
void text_queue_finish(struct text_queue *queue, size_t number, struct output *text, bool is_last);
