/* The event behind --off-cpu, the last of the list. It reports every switch of a thread, and where the kernel may be
 * sampled it samples each with its stack. The file holds neither, but sums of time under WAITING_EVENT_NAME. */
#pragma once

#include "capture/sampling/sampling.h"
#include "perfdata/record.h"

/* Appends it if it is asked for, after a clock if the list has none. Refuses what cannot go with it. */
MUST_USE struct error *waiting_add_events(struct event_list *events, const struct sampling_options *options,
                                          const struct target *target, const struct notifier *notifier);

bool waiting_is_listed(const struct event_list *events);
bool waiting_is_event(const struct event *event);

/* NULL unless waits are recorded. */
const struct event *waiting_event_in(const struct recording *recording);

/* Changes the attribute of an ordinary event into that of this one. */
void waiting_attr_for_kernel(struct perf_event_attr *attr);

/* And that into the one that describes the sums. */
void waiting_attr_for_file(struct perf_event_attr *attr);

struct thread_switch {
    enum {
        SWITCH_IN,
        SWITCH_BLOCKED,
        SWITCH_PREEMPTED
    } kind;
    int32_t pid, tid, cpu;
    uint64_t time, id;
};

/* False for a damaged record, and for a thread that has no number here. */
bool waiting_decode_switch(const struct event *event, const struct record *record, struct thread_switch *out);
