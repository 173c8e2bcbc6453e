/* The hits of temporary probes in a target, in the order of their times, for commands that store no recording. */
#pragma once

#include "capture/target.h"
#include "events/event_list.h"

/* Drain this often, and the rings hold what the fastest probes give. */
#define PROBE_DRAIN_INTERVAL_MS 5

struct probe_stream_options {
    struct event_list *events; /* all are probes. It and the target must outlive the stream. */
    const struct target *target;
    int32_t command_pid;
    bool no_inherit;
    bool starts_off; /* otherwise a command's probes start at its exec */
    const struct notifier *notifier;
};

struct probe_hit {
    size_t event;
    int32_t tid, cpu;
    int32_t ancestor; /* as family.h has it; 0 where heirs are not followed */
    uint64_t time, stack_pointer;
    bool is_near_loss; /* hits of the same moment may be missing */
};

/* Only `hit` is required. */
struct probe_listener {
    void (*hit)(void *context, const struct probe_hit *hit);
    void (*thread_ended)(void *context, int32_t tid); /* or replaced its program */
    void (*lost)(void *context);
    void *context;
};

struct probe_stream;

MUST_USE struct error *probe_stream_open(const struct probe_stream_options *options, struct probe_stream **out);
void probe_stream_close(struct probe_stream *stream);
DEFINE_CLEANUP(struct probe_stream *, probe_stream_close)

/* The events of that name, or with NULL all. Later events start before earlier ones, and stop after them. */
void probe_stream_switch(const struct probe_stream *stream, const char *event_name, bool is_on);

void probe_stream_drain(struct probe_stream *stream, const struct probe_listener *listener);

/* The records that the kernel dropped, those of strangers too. */
uint64_t probe_stream_lost(const struct probe_stream *stream);
