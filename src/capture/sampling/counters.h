/* The events of a capture, opened for each task on each CPU, with their output sent to the rings. */
#pragma once

#include "capture/cgroup.h"
#include "capture/file_limit.h"
#include "capture/probes/family.h"
#include "capture/sampling/ring.h"
#include "capture/sampling/sampling.h"
#include "capture/trace/aux_buffers.h"

/* How a counter was opened. */
struct counter_recipe {
    union event_attr whole;
    struct event_scope scope;
    int group_fd;
    const char *filter; /* or NULL */
};

struct counter {
    int fd;
    uint64_t id;
    uint32_t event; /* its index */
    uint32_t ring;
    bool is_tracker; /* it reports tasks and mappings where the first event cannot, in that event's name */
    bool counts_losses, is_on;
    struct counter_recipe *recipe; /* of one that can be revived; else NULL */
    uint64_t lost_before_revival;  /* atomic */
};

/* A zeroed one is empty. */
struct counters {
    struct recording *recording; /* the events as the kernel has them, by which its records are decoded */
    VEC(struct counter) all;
    struct family family; /* pass every record through it */
    bool may_overlap;     /* a thread that was born while attaching may have both its own counters and inherited ones */
    bool misses_kernel;   /* it was asked for, and refused */
    size_t ended;         /* the counters before this one have no task left, or are of whole CPUs */
    struct file_limit file_limit;
};

struct counters_request {
    struct event_list *events; /* an event that gives way to another, or a group that is split, is changed here too */
    const cgroup_list *cgroups;
    struct sampling *sampling;
    const ring_set *rings;
    struct aux_buffers *aux; /* gets the counters of a hardware trace */
    int32_t command_pid;
    bool starts_off;      /* the events wait for counters_switch */
    bool may_be_switched; /* so mappings must be followed while they are off */
    const struct notifier *notifier;
};

/* Where cycles cannot be had it takes cpu-clock, and without privilege user space only, and says so in one line.
 * A command's counters start at its exec, those of running tasks at once, and the others with counters_start_tracking
 * and counters_switch. */
MUST_USE struct error *counters_open(struct counters *counters, const struct counters_request *request);
void counters_close(struct counters *counters);

void counters_start_tracking(const struct counters *counters);

/* That event, or all of them for NULL. Trackers go on. */
void counters_switch(const struct counters *counters, const struct event *event, bool is_on);

/* Trackers too. */
void counters_stop(const struct counters *counters);

/* A descriptor that hangs up when its task and that task's heirs have ended, or -1 once all have. */
int counters_find_living(struct counters *counters);

/* The records that the kernel dropped, by its own count; 0 where it keeps none, as before Linux 6.0. */
uint64_t counter_read_lost(const struct counter *counter);

/* Whether the kernel keeps that count for every counter. */
bool counters_count_losses(const struct counters *counters);

/* Warns of each pinned event that the kernel has given up on. */
void counters_tell_of_evictions(const struct counters *counters, const struct notifier *notifier);

/* Those of whole CPUs can, unless they trace, or their samples hold running counts, which would start again. */
bool counters_can_be_revived(const struct counters *counters);

/* Puts new counters in place of those that the kernel ended when their CPU went offline. Records keep the old ids.
 * False if that cannot be done yet. */
bool counters_revive(const struct counters *counters, const ring_set *rings, int32_t cpu);
