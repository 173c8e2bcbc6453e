/* The mappings of a process, for an unwinder under test. */
#pragma once

#include <stdio.h>

#include "base/vec.h"
#include "unit.h"
#include "unwind/unwind.h"

struct process {
    VEC(struct code_region) regions;
};

static inline bool process_find_code(const void *space, uint64_t address, struct code_region *out)
{
    const struct process *process = space;
    vec_foreach (region, &process->regions) {
        if (address >= region->start && address < region->end) {
            *out = *region;
            return true;
        }
    }
    return false;
}

static inline void process_free(struct process *process)
{
    vec_foreach (region, &process->regions)
        if (region->binary)
            binary_close(region->binary);
    vec_free(&process->regions);
}

/* Maps a program that is not position independent and has one code segment. */
static inline struct binary *process_map_static(struct process *process, const char *path)
{
    struct binary *binary;
    struct section file = {0};
    uint64_t start = 0;
    assert_succeeds(binary_open(path, &binary));
    assert_true(binary_address_of_offset(binary, 0, &start) && binary_bytes_at(binary, start, &file));
    vec_push(&process->regions, (struct code_region){start, start + file.size, 0, binary});
    return binary;
}
