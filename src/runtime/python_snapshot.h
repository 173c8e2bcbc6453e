/* Following pointers through a running process costs a system call each, and lets it move on in between. A snapshot
 * reads in one call the places that a thread's recent stacks lay in, which is nearly always where the next one lies. */
#pragma once

#include "base/vec.h"
#include "runtime/python_memory.h"

#define PYTHON_PAGE 4096 /* the least that a processor has */

/* Bytes that begin within one page. */
struct python_block {
    uint64_t start, end;
    size_t offset; /* of its copy */
    uint32_t idle; /* the snapshots since it was last used */
    bool is_copied;
};

/* What to read for one thread. A zeroed one is empty. */
struct python_plan {
    VEC(struct python_block) blocks;
    size_t known; /* the blocks after these were added since the last snapshot */
};

/* Adds the whole pages of the plan to the haunts, and drops those that have not been in it for a while. */
void python_plan_gather(struct python_plan *haunts, const struct python_plan *plan);

/* Set the memory, and zero the rest. */
struct python_snapshot {
    const struct python_memory *memory;
    struct python_plan *plan;
    bool is_late; /* something was not in the plan, and was read afterwards */
    size_t last_used;
    VEC(uint8_t) bytes;
    VEC(struct python_span) spans;
};

/* Reads the leading spans and then the plan. Returns how many of the leading spans it filled, as the memory does. */
size_t python_snapshot_take(struct python_snapshot *snapshot, struct python_plan *plan,
                            const struct python_span *leading, size_t count);

/* The bytes, until the next call; NULL if they cannot be read. They become a part of the plan. */
const uint8_t *python_snapshot_get(struct python_snapshot *snapshot, uint64_t address, size_t size);

void python_snapshot_free(struct python_snapshot *snapshot);
