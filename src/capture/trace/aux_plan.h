/* What recording a hardware trace takes: the options, and the plan that is made from them and the events. */
#pragma once

#include "base/output.h"
#include "capture/sampling/sampling.h"

/* A zeroed one has the defaults. */
struct aux_options {
    uint64_t area_size; /* of each buffer: a power of two */
    bool per_thread;
    bool takes_snapshots, snapshots_at_exit;
    uint64_t snapshot_size;
};

struct aux_plan;

/* What differs between Intel PT and Arm SPE. */
struct aux_kind {
    const char *pmu_name; /* without the number of one among several */
    uint32_t number;      /* in an AUXTRACE_INFO record */

    /* Completes and checks the event's attribute. Says whether its trace will have time stamps. */
    struct error *(*configure)(struct event_spec *event, const struct aux_plan *plan, bool *has_time);

    /* Appends the words of an AUXTRACE_INFO record that follow the PMU's type. */
    void (*describe)(const struct aux_plan *plan, const struct perf_event_mmap_page *page, struct output *out);
};

extern const struct aux_kind aux_intel_pt, aux_arm_spe;

struct aux_plan {
    const struct aux_kind *kind;    /* NULL if no event is a trace, and then nothing else is set */
    const struct event_spec *event; /* the first that is one */
    struct aux_options options;     /* with the defaults settled */
    const struct sampling_options *sampling;
    bool has_whole_cpus;
    const struct notifier *notifier;
};

/* NULL for an event that is no trace. */
const struct aux_kind *aux_kind_of(const struct event_spec *event);

/* Completes the traces among the events, and changes the sampling options to what their decoding needs. */
MUST_USE struct error *aux_plan_make(struct aux_plan *plan, const struct aux_options *options,
                                     struct sampling_options *sampling, struct event_list *events,
                                     const struct target *target, const struct notifier *notifier);

/* The number in a file of the PMU's folder, or the fallback. */
uint64_t aux_pmu_number(const struct pmu *pmu, const char *file, int base, uint64_t fallback);

/* The bits of the PMU's term in the first config word; 0 if it has no such term. */
uint64_t aux_term_mask(struct pmu *pmu, const char *term);
