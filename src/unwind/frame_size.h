/* How far a function's frame pointer lies above its stack pointer, read from its instructions.
 * It serves where the frame pointer itself is not known, as for a thread that /proc describes. */
#pragma once

#include "unwind/architecture.h"

struct frame_size {
    uint32_t distance;
    bool is_found;
    bool is_variable; /* as with alloca: the distance is then the least that it can be */
};

/* For the instruction around that address, in a function that has unwind data. */
struct frame_size frame_size_at(const struct architecture *architecture, const struct binary *binary, struct cfi *cfi,
                                uint64_t address);
