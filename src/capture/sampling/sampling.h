/* How events are sampled: the user's options, with every default settled. */
#pragma once

#include "capture/sampling/budget.h"
#include "capture/sampling/history.h"
#include "capture/sampling/sample_clock.h"
#include "capture/target.h"

/* Zero means the default, in every field. */
struct sampling_options {
    uint64_t frequency; /* UINT64_MAX is the kernel's limit */
    uint64_t period;
    bool strict_frequency; /* fail rather than lower it to the kernel's limit */
    bool no_samples;
    struct history history;
    bool raw_stacks;    /* store the copies, and do not unwind */
    uint64_t ring_size; /* a power of two */
    bool overwrite;     /* keep only the newest samples; ring_size then says how many */
    struct sample_clock clock;
    bool no_inherit;
    bool all_user, all_kernel;
    bool user_callchains, kernel_callchains; /* only that part of each stack */
    bool switch_events, namespaces;
    bool no_switch_events; /* not even for a hardware trace */
    bool no_bpf_events;
    bool off_cpu;       /* the list of events then comes from waiting_add_events */
    bool thread_counts; /* each thread's count, when it ends */
    bool running_time;  /* with every count */
    bool no_mapping_build_ids;
    uint64_t extra_fields;                        /* PERF_SAMPLE_* */
    uint64_t user_registers, interrupt_registers; /* masks */
};

struct rate {
    bool is_frequency;
    uint64_t value; /* 0 for an event that only counts */
};

struct event_sampling {
    struct history history;
    bool follows_flow; /* it has the frequency of the flow, and not `rate` */
    struct rate rate;
    bool reads_counts; /* a sample holds its own count, or its group's */
    bool inherits;
    bool is_overwritten;
};

struct sampling {
    const struct sampling_options *options;
    const struct target *target;
    VEC(struct event_sampling) events; /* indexed as the event list is */
    struct flow flow;                  /* with the largest stack copy, which bounds them all */
    uint64_t ring_size;                /* as the user chose it, or 0 */
    uint64_t flight_size;              /* of the newest samples, which are kept; 0 unless some are overwritten */
};

/* Whether its periods are nanoseconds. */
bool attr_is_clock(const struct perf_event_attr *attr);

/* The kernel's, which it lowers by itself when samples take too long. */
uint64_t sampling_frequency_limit(void);

/* The options and the target must outlive the result. */
MUST_USE struct error *sampling_settle(struct sampling *sampling, const struct sampling_options *options,
                                       const struct target *target, const struct event_list *events,
                                       const struct notifier *notifier);

/* Settles each event anew, once a group has been split. The flow stays. */
MUST_USE struct error *sampling_regroup(struct sampling *sampling, const struct event_list *events);

void sampling_free(struct sampling *sampling);

/* Whether the recorder turns stack copies into call chains. */
bool sampling_unwinds(const struct sampling *sampling);

bool sampling_overwrites_all(const struct sampling *sampling);

/* Reduces the flow to what rings of that size can take, and says what was given up. */
void sampling_fit(struct sampling *sampling, uint64_t ring_size, const struct notifier *notifier);
