/* How long threads run on each kind of core of a hybrid processor. The kernel's times do not tell a counter that
 * rests because its thread is on another kind from one that waits for its turn, and only the latter may be scaled. */
#pragma once

#include "base/map.h"
#include "capture/event_open.h"
#include "capture/target.h"
#include "events/pmu.h"

struct residence_clock {
    uint64_t key; /* the kind of core and the thread */
    int fd;
};

/* A zeroed one watches nothing. */
struct residence {
    VEC(struct residence_clock) clocks; /* one for each thread on each CPU */
    struct map watched, totals;
};

/* Times a thread on those CPUs, which are the PMU's, unless it does so already. The clocks start and are inherited
 * like the counter with that attribute. False if the kernel will not have it. */
bool residence_watch(struct residence *residence, const struct pmu *pmu, const id_set *cpus, int32_t tid,
                     const struct perf_event_attr *counter);

/* The request is PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE. */
void residence_switch(const struct residence *residence, unsigned long request);

void residence_read(struct residence *residence);

/* In nanoseconds, as of the last reading. */
uint64_t residence_of(const struct residence *residence, const struct pmu *pmu, int32_t tid);

void residence_close(struct residence *residence);
