/* Makes each hit of a uprobe one sample, even if its thread changes CPUs meanwhile.
 *
 * Each CPU's event is a separate probe to the kernel. At a hit it visits them in turn, the newest first, and only that
 * of the current CPU takes a sample. A thread that moves between two visits gives two samples, or none. So every event
 * is opened a second time, which leaves at least one sample, and all after the first are dropped here. */
#pragma once

#include "base/map.h"
#include "perfdata/sample.h"

/* A zeroed one drops nothing. */
struct echoes {
    struct map doubled_events; /* by index */
    struct map last_hits;      /* by thread */
};

/* Whether that event of a uprobe samples every hit, and nothing but the hit. */
bool echo_suits(const struct perf_event_attr *attr);

/* Call it for each sample of a doubled event, in the order of their times. */
bool echoes_repeat(struct echoes *echoes, const struct event *event, const struct sample_fields *sample);

void echoes_forget(struct echoes *echoes, int32_t tid);
void echoes_free(struct echoes *echoes);
