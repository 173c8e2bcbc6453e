/* Tells of the CPUs that a capture cannot see. The kernel ends the counters of a whole CPU for good when it goes
 * offline, though not those of tasks, and opens none on a CPU that is offline at the start. */
#pragma once

#include "capture/target.h"

struct cpu_witness {
    int32_t cpu;
    int fd; /* of an idle event, whose time stands still once the CPU has been offline; -1 after that */
};

/* A zeroed one may be closed. */
struct cpu_roster {
    const struct notifier *notifier;
    id_set known;
    bool wants_newcomers;
    VEC(struct cpu_witness) witnesses;
    uint64_t called_at_ms;
};

void cpu_roster_open(struct cpu_roster *roster, const struct target *target, const struct notifier *notifier);
void cpu_roster_close(struct cpu_roster *roster);

/* Warns once of each such CPU. It looks only every few seconds, except on the last call. */
void cpu_roster_call(struct cpu_roster *roster, bool is_last);
