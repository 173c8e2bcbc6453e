/* Cuts a piece into pprof profiles of one event each, within a store's limits. */
#pragma once

#include "view/export/stacks.h"

/* Stores keep one profile of a series for each millisecond. */
#define PPROF_PART_DISTANCE_NS UINT64_C(1000000)

struct pprof_limits {
    size_t size; /* in bytes, not compressed */
    size_t stacks;
    uint32_t depth; /* a deeper stack loses its outer frames to [truncated] */
};

struct pprof_part {
    char *name;            /* of its kind of profile, fit for the label __name__ */
    struct output profile; /* in gzip */
    size_t plain_size;
};

typedef VEC(struct pprof_part) pprof_part_list;

/* The parts start that distance apart. A stack's root is its thread's name, as in a flame graph: as a label it would
 * make a series of every thread. */
MUST_USE struct error *pprof_parts_cut(const struct stack_set *set, uint64_t start_ns, struct pprof_limits limits,
                                       pprof_part_list *parts);
void pprof_parts_free(pprof_part_list *parts);
