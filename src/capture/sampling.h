/* How events are sampled: from the user's options to the attributes that the kernel is given. */
#pragma once

#include "capture/budget.h"
#include "capture/target.h"
#include "events/event_list.h"

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_BEST, /* unwinding for a command or tasks, frame pointers for whole CPUs */
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_DWARF
};

/* Zero means the default, in every field. */
struct sampling_options {
    uint64_t frequency; /* UINT64_MAX is the kernel's limit */
    uint64_t period;
    bool strict_frequency; /* fail rather than lower it to the kernel's limit */
    enum call_graph call_graph;
    uint32_t stack_size; /* of the copy, for unwinding */
    uint16_t max_stack;  /* frames of the kernel's own chain */
    bool raw_stacks;     /* store the copies, and do not unwind */
    uint64_t ring_size;  /* a power of two */
    bool no_inherit;
    bool all_user, all_kernel;
    bool switch_events;
    bool no_mapping_build_ids;
    uint64_t extra_fields; /* PERF_SAMPLE_* */
};

/* The options, with every default settled. */
struct sampling {
    const struct sampling_options *options;
    const struct target *target;
    enum call_graph call_graph; /* never CALL_GRAPH_BEST */
    struct flow flow;
};

/* The options and the target must outlive the result. */
MUST_USE struct error *sampling_settle(struct sampling *sampling, const struct sampling_options *options,
                                       const struct target *target, const struct event_list *events,
                                       const struct notifier *notifier);

/* Whether the recorder turns stack copies into call chains. */
bool sampling_unwinds(const struct sampling *sampling);

/* Reduces the flow to what rings of that size can take, and says what was given up. */
void sampling_fit(struct sampling *sampling, uint64_t ring_size, const struct notifier *notifier);

/* The whole attribute of one event, which starts disabled. The first event also reports tasks and mappings. */
union event_attr sampling_attribute(const struct sampling *sampling, const struct event_list *events, size_t index);
