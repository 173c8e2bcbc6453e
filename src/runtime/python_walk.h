/* Follows the links from a frame to the root of its stack, as each version has them, and judges what it finds. */
#pragma once

#include "runtime/python_layout.h"
#include "runtime/python_snapshot.h"

struct python_raw_frame {
    uint64_t address, code, anchor;
    uint64_t instruction; /* an index before 3.11, and then an address */
    uint32_t copy;
    bool is_entry, is_generator;
};

enum python_verdict {
    PYTHON_SOUND,
    PYTHON_ODD, /* as a thread may be for a moment, or as tearing may make it seem: true if it stays so */
    PYTHON_BROKEN
};

struct python_walk {
    const struct python_layout *layout;
    struct python_snapshot *snapshot;
    struct python_span earlier;          /* read before the thread's state: frames within it must not have changed */
    VEC(struct python_raw_frame) frames; /* a walk appends to them */
    bool is_truncated;
};

/* From the bytes of the thread state at that address. */
enum python_verdict python_walk_thread(struct python_walk *walk, uint64_t address, const uint8_t *state);
