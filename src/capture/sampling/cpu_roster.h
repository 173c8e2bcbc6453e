/* Looks after CPUs that come and go. The kernel ends the counters of a whole CPU for good when it goes offline, though
 * not those of tasks, and opens none on a CPU that is offline at the start. */
#pragma once

#include "capture/sampling/counters.h"

struct cpu_witness {
    int32_t cpu;
    int fd; /* of an idle event, whose time stands still once the CPU has been offline; -1 until it is back */
    uint64_t opened_at_ms;
};

/* A zeroed one may be closed. */
struct cpu_roster {
    const struct counters *counters;
    const ring_set *rings;
    const struct notifier *notifier;
    id_set known;
    bool wants_newcomers, revives;
    VEC(struct cpu_witness) witnesses;
    uint64_t started_at_ms, called_at_ms, calls;
};

/* The counters are open, and were opened for that request. */
void cpu_roster_open(struct cpu_roster *roster, const struct counters *counters,
                     const struct counters_request *request);
void cpu_roster_close(struct cpu_roster *roster);

/* Warns of each CPU that has gone, or is new. It looks only now and then, except on the last call. */
void cpu_roster_call(struct cpu_roster *roster, bool is_last);

/* Samples again the CPUs that were missed and are back, and says so. False if there are none. */
bool cpu_roster_readmit(struct cpu_roster *roster);
