/* Turns the kernel's records into a recording: follows tasks and mappings, unwinds, counts and writes. */
#pragma once

#include "capture/python/watch.h"
#include "capture/recorder.h"
#include "capture/sampling/counters.h"
#include "capture/sampling/relay.h"
#include "capture/sampling/stack_tops.h"

/* All of it must outlive the scribe. */
struct scribe_inputs {
    const struct recorder_options *options;
    const struct sampling *sampling;
    const struct event_list *events;
    const struct counters *counters;
    const struct aux_buffers *aux;
    struct rotation *rotation;
    struct python_watch *python; /* may be NULL */
    struct stack_tops *stack_tops;
    int32_t command_pid;
    struct recorder_summary *summary; /* gets all but the status */
};

struct scribe;

struct scribe *scribe_new(const struct scribe_inputs *inputs);
void scribe_free(struct scribe *scribe);
DEFINE_CLEANUP(struct scribe *, scribe_free)

/* Does the slow part of scribe_begin, and writes nothing. Called before a command starts, it leaves the scribe free to
 * take hold of that command's files at once. */
MUST_USE struct error *scribe_prepare(struct scribe *scribe);

/* Starts the file, and describes the machine, the kernel and the tasks that already run. */
MUST_USE struct error *scribe_begin(struct scribe *scribe);

/* The batch is sorted. What has been added reaches the file when a call comes a quarter second after the last flush. */
MUST_USE struct error *scribe_add(struct scribe *scribe, const struct batch *batch, struct relay *relay);

/* Whether the file has reached its largest size, so that what is added is ignored. Any thread may ask. */
bool scribe_wants_no_more(const struct scribe *scribe);

/* Call it once the counters are disabled and their records added. */
MUST_USE struct error *scribe_finish(struct scribe *scribe);
