#include "capture/sampling/relay.h"

#include <time.h>

#include "base/clock.h"
#include "base/parallel.h"

enum {
    WORTH_WAKING_SIZE = 2 << 20,
    BACKLOG_LIMIT = 256 << 20,
    LONGEST_WAIT_NS = 250 * MILLISECOND,
};

struct relay {
    struct relay_consumer consumer;
    pthread_t thread;
    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t wake_up;
    struct batch waiting;
    bool is_finishing, awaits_drain;
    struct error *error;
};

static bool is_due(const struct relay *relay)
{
    return relay->is_finishing || relay->waiting.has_mappings || relay->waiting.ends_gap || relay->waiting.ends_piece ||
           relay->waiting.bytes.size >= WORTH_WAKING_SIZE;
}

/* Swaps an empty batch for the waiting one. False if that is the last. */
static bool take_batch(struct relay *relay, struct batch *batch)
{
    const struct timespec deadline = timespec_of_ns(monotonic_ns() + LONGEST_WAIT_NS);

    SCOPED_LOCK(&relay->lock);
    while (!is_due(relay) && pthread_cond_clockwait(&relay->wake_up, &relay->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    struct batch empty = *batch;
    *batch = relay->waiting;
    relay->waiting = empty;
    return !relay->is_finishing;
}

static struct error *consume(struct relay *relay)
{
    const struct relay_consumer *consumer = &relay->consumer;
    CLEANUP(batch_free) struct batch batch = {0};
    TRY(consumer->begin(consumer->context));
    for (bool more = true; more; batch_clear(&batch)) {
        more = take_batch(relay, &batch);
        batch_sort(&batch, 0);
        TRY(consumer->digest(consumer->context, &batch, relay));
    }
    return NULL;
}

static void *run_consumer(void *argument)
{
    struct relay *relay = argument;
    struct error *error = consume(relay);
    SCOPED_LOCK(&relay->lock);
    relay->error = error;
    return NULL;
}

struct error *relay_start(const struct relay_consumer *consumer, struct relay **out)
{
    AUTO_FREE struct relay *relay = xmalloc(sizeof *relay);
    *relay = (struct relay){
        .consumer = *consumer,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake_up = PTHREAD_COND_INITIALIZER,
    };
    int number = pthread_create(&relay->thread, NULL, run_consumer, relay);
    if (number)
        return error_system(number, "cannot start a thread");
    *out = TAKE(relay);
    return NULL;
}

static bool drain(struct relay *relay, const struct relay_source *source, bool is_last)
{
    pthread_mutex_lock(&relay->lock);
    if (is_last || relay->waiting.bytes.size < BACKLOG_LIMIT)
        source->drain(source->context, &relay->waiting);
    relay->is_finishing = is_last;
    bool due = is_due(relay) || relay->awaits_drain;
    relay->awaits_drain = false;
    bool failed = relay->error != NULL;
    pthread_mutex_unlock(&relay->lock);
    if (due)
        pthread_cond_signal(&relay->wake_up);
    return !failed;
}

bool relay_drain(struct relay *relay, const struct relay_source *source)
{
    return drain(relay, source, false);
}

void relay_look_ahead(struct relay *relay, void (*visit)(void *context, const struct batch *batch), void *context)
{
    SCOPED_LOCK(&relay->lock);
    for (relay->awaits_drain = !relay->is_finishing; relay->awaits_drain;)
        pthread_cond_wait(&relay->wake_up, &relay->lock);
    visit(context, &relay->waiting);
}

struct error *relay_finish(struct relay *relay, const struct relay_source *source)
{
    drain(relay, source, true);
    pthread_join(relay->thread, NULL);
    struct error *error = relay->error;
    batch_free(&relay->waiting);
    free(relay);
    return error;
}
