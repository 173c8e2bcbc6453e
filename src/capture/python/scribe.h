/* Writes the Python frames of samples into their call chains. It belongs to the thread that unwinds. */
#pragma once

#include "capture/python/watch.h"
#include "capture/recorder.h"
#include "capture/scribe/live_stack.h"
#include "perfdata/encode.h"

struct python_scribe;

/* The records that name frames go to `out`, with a trailer for `attr`. NULL if the watch is NULL. */
struct python_scribe *python_scribe_new(struct python_watch *watch, struct output *out,
                                        const struct perf_event_attr *attr, struct python_tally *tally);

/* Accepts NULL, as does python_scribe_join. */
void python_scribe_free(struct python_scribe *scribe);

/* For a new file: every frame is named again. Accepts NULL. */
void python_scribe_forget_names(struct python_scribe *scribe);

/* The stack is the sample's, just unwound. Its chain gets at most `capacity` entries. */
void python_scribe_join(struct python_scribe *scribe, struct live_stack *stack, const struct sample_fields *sample,
                        size_t capacity);
