/* Counters that count and take no samples: one for each event on each CPU or thread of a target. */
#pragma once

#include "capture/cgroup.h"
#include "capture/counting/residence.h"
#include "capture/file_limit.h"
#include "capture/target.h"
#include "events/event_list.h"

struct counting_options {
    struct event_list *events; /* an event that falls back to user space is renamed there */
    const cgroup_list *cgroups;
    const struct target *target;
    bool no_inherit, all_user, all_kernel;
    bool per_thread; /* with a target of whole CPUs, that means every thread of the machine */
    bool keeps_file_limit;
};

/* A counter and its latest reading, which is a total since it opened. */
struct meter {
    size_t event;
    int32_t tid, cpu;  /* either may be "any" */
    char *thread_name; /* only when counting per thread */
    bool is_absent;    /* the kernel cannot count this */
    int fd;            /* -1 if it is absent, or the tool measures it */
    bool leads;        /* it heads a group, or is in none; the members follow it */
    bool reads_group;
    uint64_t value, enabled_ns, running_ns;
    bool has_residence;
    uint64_t residence_ns; /* how long the thread ran on the event's kind of core */
};

/* The time to which its value is scaled, which is at least the time that it ran. */
uint64_t meter_wanted_ns(const struct meter *meter, const struct event_spec *event);

/* A zeroed one has no counters. */
struct counting {
    const struct event_list *events;
    VEC(struct meter) meters;
    VEC(struct error *) absences; /* for each event: why it cannot be counted, or NULL */
    struct residence residence;
    struct probe_tally *probes; /* or NULL */
    struct file_limit file_limit;
};

/* The counters start disabled. Those of a command that is its own target start at its exec, if `starts_on_exec`.
 * An event that the machine lacks is no error. Close the counters even after a failure. */
MUST_USE struct error *counting_open(struct counting *counting, const struct counting_options *options,
                                     int32_t command_pid, bool starts_on_exec);

/* Fit for CLEANUP(counting_close). */
void counting_close(struct counting *counting);

/* Starts or stops the events of that name, or with NULL all. False if there is no such event. */
bool counting_switch(const struct counting *counting, const char *event_name, bool on);

/* Brings the meters of the kernel's counters up to date. */
MUST_USE struct error *counting_read(struct counting *counting);
