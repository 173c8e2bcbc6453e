/* A JIT compiler maps its jitdump file as code, to show a recording where that file is. */
#pragma once

#include "base/macros.h"

struct jit_marker {
    const char *path; /* as the process saw it; NULL where there is no marker */
    uint64_t time;    /* by the recording's clock; 0 if it was mapped before the recording began */
};

/* Whether the path ends in /jit-PID.dump. `pid` may be NULL. */
bool jitdump_is_marker(const char *path, int32_t *pid);
