/* How long a mapping lasted, as far as the records after it and /proc can prove. */
#pragma once

#include "capture/sampling/relay.h"
#include "perfdata/sideband.h"

struct tenancy {
    const struct mmap_record *mmap;
    uint64_t began_at;
    bool is_program;           /* it is unmapped only by an exit or an exec, and nobody can write to it until then */
    const struct batch *batch; /* that holds the mapping's record */
    struct relay *relay;       /* that gave the batch */
};

/* Whether it is sure to have lasted until that time, or else until now. It may wait for the relay's next drain. */
bool tenancy_reaches(const struct tenancy *tenancy, uint64_t time);
