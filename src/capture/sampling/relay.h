/* Hands batches from the thread that drains the rings to a thread that digests them. Reading a large binary or
 * waiting for the disk can take longer than a ring lasts, and must not hold up the draining. */
#pragma once

#include "capture/sampling/batch.h"

struct relay;

/* These run on the relay's thread. After an error neither is called again. */
struct relay_consumer {
    struct error *(*begin)(void *context);

    /* Gets a sorted batch: at once if it has mappings or ends a piece, and four times a second even if it is empty. */
    struct error *(*digest)(void *context, const struct batch *batch, struct relay *relay);
    void *context;
};

/* This runs on the thread that drains, and adds to the batch as batch_drain does. */
struct relay_source {
    void (*drain)(void *context, struct batch *batch);
    void *context;
};

MUST_USE struct error *relay_start(const struct relay_consumer *consumer, struct relay **out);

/* Drains the rings for the consumer, unless that is hopelessly behind: then they overflow, and the kernel counts
 * the loss. False once the consumer has failed. */
bool relay_drain(struct relay *relay, const struct relay_source *source);

/* For `digest` only. Shows what follows its batch up to this moment, unsorted, once the rings have been drained. */
void relay_look_ahead(struct relay *relay, void (*visit)(void *context, const struct batch *batch), void *context);

/* Drains the rings a last time, waits until all is digested, and frees the relay. Returns the consumer's error. */
MUST_USE struct error *relay_finish(struct relay *relay, const struct relay_source *source);
